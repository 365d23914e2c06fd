/* What a caller can ask of the chain engine. docs/folded-format.md says what each option does. */
#pragma once

#include "collapse/chains/bins.h"
#include "collapse/chains/far_end.h"
#include "sources/load_options.h"
#include "trace/filter.h"

enum view {
	VIEW_CHAIN,
	VIEW_WAKE,
	VIEW_OFFCPU,
	VIEW_RUNQ,
	VIEW_CPU,
	VIEW_WALL,
	VIEW_REQUEST,
	VIEW_COUNT,
};

const char *view_name(enum view view);
bool view_from_name(const char *name, enum view *view);
/* A bit for each span_state whose time lands in the lines of the view. */
unsigned view_states(enum view view);

/* Values for chain_options.budget_bytes. */
#define CHAIN_BUDGET_DEFAULT ((uint64_t)64 << 20)
#define CHAIN_BUDGET_NONE UINT64_MAX

/* All zeroes is what `wakechain collapse` does unasked. */
struct chain_options {
	enum view view;
	bool has_view;  /* the user has named one */
	uint32_t depth; /* 0 stands for no limit */
	bool tid, keep_repeats, brief;
	const struct filter *filter; /* or NULL */

	/* The size that the lines may have as folded text; 0 stands for CHAIN_BUDGET_DEFAULT. */
	uint64_t budget_bytes;
	/* The unit of the values in that text, on which its size depends; 0 is a microsecond. */
	uint64_t unit_ns;
	/*
	 * Where even the shortened lines are far over the budget, a waker's stay on a CPU may go
	 * without the stack that it was lent. Pictures prefer that to a page that will not open.
	 */
	bool may_drop_lent_stacks;

	/*
	 * If set, it is asked about each span that would count, in no order and perhaps many times.
	 * 0 leaves the span out; any other number is the `group` of its lines. So one call gives
	 * the chains of any number of chosen sets of waits.
	 */
	uint32_t (*group_of)(void *context, uint32_t thread, const struct span *span);
	/*
	 * The same for the request view, which asks only this one. It must not give 0. `name` and
	 * `job` are those of the thread that the line starts with.
	 */
	uint32_t (*group_of_request)(void *context, uint32_t request, uint32_t name, uint32_t job);
	/*
	 * If set, lines also differ by their cause, and each has a `far_end`. This gives equal
	 * numbers to far ends that have one cause. It is also asked about some that lack a thread.
	 */
	uint32_t (*cause_of)(void *context, const struct far_end *end);
	const bool *kernel_names; /* with `cause_of`: as in struct far_end_options */
	void *context;

	struct bins bins;            /* if there are any, they must cover the time that counts */
	bool keeps_preempted_stacks; /* in the chain view, as the offcpu view does */

	/*
	 * How many entries the sweep's tables may hold before it empties them; 0 lets it choose.
	 * This changes no total. Tests set it low, so that small traces take the paths of large
	 * ones.
	 */
	size_t table_limit;
};

/* --view, --depth, --tid, --keep-repeats, --brief and --budget. Its input is the options. */
extern const struct argp chain_argp;

/* Has a trace loaded with what the view and the filter need. */
void chain_options_prepare_load(const struct chain_options *options, struct load_options *load);

/* Whether a line can depend on the timeline of another thread than its own. */
bool chain_options_follow_wakers(const struct chain_options *options);
