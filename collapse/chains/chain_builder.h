/* Chains in the making: which link a span is, whether it counts, and the lines so far. */
#pragma once

#include "collapse/chains/display.h"
#include "collapse/chains/links.h"

struct ledger {
	const struct trace *trace;
	const struct chain_options *options;
	struct chains *chains;
	struct selection selection;
	struct display display;
	struct links links;
	uint32_t untraced;   /* the link */
	uint32_t late_depth; /* to cut at once a line is whole, or 0 */

	/* Links once made, by span kind and by the trace's stack. */
	VEC(uint32_t) own_links, waker_links, running_links;
	struct map links_by_name; /* those that also depend on a name from elsewhere */
	struct map head_ids, cut_chains;
	struct memo line_ids;
	VEC(struct line) heads;
	VEC(uint32_t) heads_by_kind; /* plus 1; empty unless the options let a kind decide */
};

void ledger_init(struct ledger *ledger, const struct trace *trace,
		 const struct chain_options *options);
/* Frees the rest and returns the chains. */
struct chains *ledger_finish(struct ledger *ledger);

/* The part of a span that lies within --from and --to; it is empty unless start_ns < end_ns. */
struct interval {
	uint64_t start_ns, end_ns;
};

static inline struct interval ledger_clip(const struct ledger *ledger, const struct thread *thread,
					  const struct span *span)
{
	const struct selection *selection = &ledger->selection;
	uint64_t end_ns = span_end_ns(thread, span);
	return (struct interval){
		span->start_ns > selection->from_ns ? span->start_ns : selection->from_ns,
		end_ns < selection->to_ns ? end_ns : selection->to_ns,
	};
}

/* What the lines of a span begin with, its group and thread; or 0 if it does not count. */
uint32_t ledger_head(struct ledger *ledger, uint32_t thread, const struct span *span);
void ledger_add(struct ledger *ledger, uint32_t head, uint32_t chain, uint64_t ns);

/* A span that is not running, as its own thread's activity. One with a waker is a hop. */
uint32_t ledger_own_link(struct ledger *ledger, uint32_t thread, const struct span *span);
/* The same as a waker's activity. */
uint32_t ledger_waker_link(struct ledger *ledger, uint32_t thread, const struct span *span);
/* `stack` is the trace's. */
uint32_t ledger_running_link(struct ledger *ledger, uint32_t stack);
