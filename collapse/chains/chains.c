#include "collapse/chains/chains.h"

#include "base/alloc.h"
#include "collapse/chains/chain_builder.h"
#include "collapse/chains/sweep.h"
#include "trace/reverse_cursor.h"

#define OFF_CPU (1 << SPAN_ASLEEP | 1 << SPAN_RUNNABLE)

static const struct {
	const char *name;
	unsigned states; /* a bit for each span_state that lands in its lines */
	bool follows_wakers;
} views[VIEW_COUNT] = {
	[VIEW_CHAIN] = { "chain", OFF_CPU, true },
	[VIEW_WAKE] = { "wake", OFF_CPU, false },
	[VIEW_OFFCPU] = { "offcpu", OFF_CPU, false },
	[VIEW_RUNQ] = { "runq", 1 << SPAN_RUNNABLE, false },
	[VIEW_CPU] = { "cpu", 1 << SPAN_RUNNING, false },
	[VIEW_WALL] = { "wall", OFF_CPU | 1 << SPAN_RUNNING, true },
};

const char *view_name(enum view view)
{
	return views[view].name;
}

bool view_from_name(const char *name, enum view *view)
{
	for (enum view each = 0; each < VIEW_COUNT; each++) {
		if (strcmp(name, views[each].name) == 0) {
			*view = each;
			return true;
		}
	}
	return false;
}

static bool follows_wakers(const struct chain_options *options)
{
	return views[options->view].follows_wakers &&
	       !(options->keep_repeats && options->depth == 1);
}

/* Adds the lines of a thread that need no other thread's timeline. */
static void add_own_lines(struct ledger *ledger, uint32_t thread)
{
	const struct trace *trace = ledger->trace;
	const struct selection *selection = &ledger->selection;
	unsigned states = views[ledger->options->view].states;
	bool swept = follows_wakers(ledger->options);

	struct reverse_cursor reader =
		reverse_cursor_from(&trace->threads.items[thread], selection->to_ns);
	while (reader.time_ns > selection->from_ns) {
		struct piece piece = reverse_cursor_peek(&reader, selection->from_ns);
		uint64_t ns = reader.time_ns - piece.start_ns;
		reader.time_ns = piece.start_ns;
		if (!piece.span)
			continue;
		enum span_state state = span_kind(trace, piece.span)->state;
		if (!(states & 1 << state) || (swept && span_has_waker(trace, piece.span)))
			continue;
		if (state == SPAN_RUNNING && !selection_has_stack(selection, piece.sampled_stack))
			continue;
		uint32_t head = ledger_head(ledger, thread, piece.span);
		if (head && state == SPAN_RUNNING)
			ledger_add(ledger, head, ledger_running_link(ledger, piece.sampled_stack),
				   ns);
		else if (head)
			ledger_add(ledger, head, ledger_own_link(ledger, thread, piece.span), ns);
	}
}

struct chains *chains_build(const struct trace *trace, const struct chain_options *options)
{
	struct ledger ledger;
	ledger_init(&ledger, trace, options);
	for (uint32_t thread = 1; thread < trace->threads.count; thread++)
		if (trace->threads.items[thread].role == ROLE_TARGET)
			add_own_lines(&ledger, thread);
	if (follows_wakers(options))
		sweep_sleeps(&ledger);
	return ledger_finish(&ledger);
}

void chains_destroy(struct chains *chains)
{
	if (!chains)
		return;
	vec_deinit(&chains->lines);
	vec_deinit(&chains->links);
	stacks_deinit(&chains->stacks);
	interner_deinit(&chains->names);
	free(chains);
}

const char *link_label(const struct link *link)
{
	return chain_ends[link->end].label;
}

char *chains_budget_note(const struct chains *chains)
{
	if (!chains->shortened_ns)
		return NULL;
	return xasprintf(
		"%.1f%% of the time is in chains whose middle is left out as " FRAME_MORE_WAITS
		", to fit the budget",
		100.0 * (double)chains->shortened_ns / (double)chains->total_ns);
}
