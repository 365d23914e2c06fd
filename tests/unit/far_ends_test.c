/* The far ends beside the ends of whole chains, on seeded histories. */
#include <sys/param.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "collapse/chains/far_ends.h"
#include "tests/unit/test.h"
#include "tests/unit/trial.h"

/* A far end in words, which are the same for the trace's ids and for those of chains. */
struct told_end {
	const char *waiter, *thread, *client;
	enum chain_end end;
	bool has_waker, client_is_waiter;
	const struct stacks *stacks;
	uint32_t stack, client_stack;
};

/* The time of each end by one method, less that by the other. */
struct differences {
	struct interner texts;
	VEC(uint64_t) ns;
};

static void add_stack(struct buf *text, const struct stacks *stacks, uint32_t id)
{
	struct stack stack = stacks_get(stacks, id);
	for (size_t i = 0; i < stack.count; i++)
		buf_printf(text, ";%s", stacks_frame(stacks, stack.frames[i]).text);
	buf_add_char(text, ' ');
}

static uint32_t id_of_end(struct differences *differences, struct told_end end)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	buf_printf(&text, "%s %s %s %d %d %d ", end.waiter, end.thread, end.client ?: "", end.end,
		   end.has_waker, end.client_is_waiter);
	add_stack(&text, end.stacks, end.stack);
	add_stack(&text, end.stacks, end.client_stack);
	return intern(&differences->texts, text.data, text.size);
}

static void add_end(struct differences *differences, struct told_end end, uint64_t ns)
{
	*vec_slot(&differences->ns, id_of_end(differences, end)) += ns;
}

static void expect_no_differences(const struct trial *trial, struct differences *differences)
{
	for (uint32_t id = 0; id < differences->ns.count; id++)
		if (differences->ns.items[id])
			trial_require_same(trial, interned_string(&differences->texts, id), "");
	interner_deinit(&differences->texts);
	vec_deinit(&differences->ns);
}

static bool is_kernel(const char *merged_name)
{
	return strcmp(merged_name, "python3") != 0 && strcmp(merged_name, "a_b") != 0;
}

static struct told_end end_of_line(const struct chains *chains, const struct line *line)
{
	struct told_end end = { .waiter = chains_name(chains, line->thread),
				.stacks = &chains->stacks };
	const struct link *link = &chains->links.items[line->link];
	end.thread = end.waiter;
	end.has_waker = end.client_is_waiter = link_is_hop(link);
	for (; link_is_hop(link); link = &chains->links.items[link->next]) {
		const char *waker = chains_name(chains, link->waker);
		if (!is_kernel(waker)) {
			end.client = NULL;
			end.client_stack = 0;
			end.client_is_waiter = false;
		} else if (!is_kernel(end.thread)) {
			end.client = end.thread;
			end.client_stack = link->stack;
		}
		end.thread = waker;
	}
	end.end = link->end;
	end.stack = link->stack;
	return end;
}

static struct told_end tell_far_end(const struct trace *trace, const struct far_end *end)
{
	const struct thread_name *names = trace->names.items;
	return (struct told_end){ .waiter = names[end->waiter].merged,
				  .thread = names[end->thread].merged,
				  .client = end->client ? names[end->client].merged : NULL,
				  .end = end->end,
				  .has_waker = end->has_waker,
				  .client_is_waiter = end->client_is_waiter,
				  .stacks = &trace->stacks,
				  .stack = end->stack,
				  .client_stack = end->client_stack };
}

static bool *find_kernel_names(const struct trace *trace)
{
	bool *kernel_names = xcalloc(trace->names.count, sizeof(bool));
	for (uint32_t name = 0; name < trace->names.count; name++)
		kernel_names[name] = is_kernel(trace->names.items[name].merged);
	return kernel_names;
}

TEST(far_ends_are_those_of_the_whole_chains)
{
	unsigned other_clients = 0;
	for (uint64_t round = 0; round < trial_rounds(60); round++) {
		CLEANUP(trial_deinit) struct trial trial;
		trial_init(&trial, round,
			   (struct trial_size){ round % 2 ? 40 : 8, 600, round % 3 });
		const struct trace *trace = trial.trace;
		const struct filter *filter = trial_options(&trial, VIEW_CHAIN).filter;
		struct differences differences = { 0 };

		AUTO_FREE bool *kernel_names = find_kernel_names(trace);
		far_end_vec ends = { 0 };
		far_ends_find(&ends, trace,
			      &(struct far_end_options){ .filter = filter,
							 .kernel_names = kernel_names });
		vec_foreach (end, &ends) {
			add_end(&differences, tell_far_end(trace, end), end->ns);
			other_clients += end->client && !end->client_is_waiter;
		}
		vec_deinit(&ends);

		trial.filter.frames = FILTER_ALL_FRAMES;
		struct chains *chains = chains_build(
			trace, &(struct chain_options){ .keep_repeats = true,
							.filter = filter,
							.budget_bytes = CHAIN_BUDGET_NONE });
		vec_foreach (line, &chains->lines)
			add_end(&differences, end_of_line(chains, line), -line->ns);
		chains_destroy(chains);
		expect_no_differences(&trial, &differences);
	}
	CU_ASSERT(other_clients > 100);
}

struct teller {
	const struct trace *trace;
	struct differences causes;
};

static uint32_t group_by_name(void *context, uint32_t thread, const struct span *span)
{
	(void)thread;
	return 1 + span_kind(((struct teller *)context)->trace, span)->name;
}

/* Where a thread waited for a CPU is no part of a cause. */
static struct told_end tell_cause(const struct trace *trace, struct far_end end)
{
	end.stack = end.end == CHAIN_END_RUNNABLE || end.end == CHAIN_END_UNTRACED ? 0 : end.stack;
	return tell_far_end(trace, &end);
}

static uint32_t cause_of(void *context, const struct far_end *end)
{
	struct teller *teller = context;
	return id_of_end(&teller->causes, tell_cause(teller->trace, *end));
}

/* Returns how much time the bin has. */
static uint64_t check_bin(const struct trial *trial, const struct chain_options *options,
			  const struct chains *chains, uint32_t bin)
{
	const struct trace *trace = trial->trace;
	struct filter window = *options->filter;
	uint64_t from_ns = bin * options->bins.ns, to_ns = from_ns + options->bins.ns, ns = 0;
	window.from_ns = MAX(window.from_ns, from_ns);
	window.to_ns = window.has_to ? MIN(window.to_ns, to_ns) : to_ns;
	window.has_to = true;
	far_end_vec ends = { 0 };
	if (window.from_ns < window.to_ns)
		far_ends_find(&ends, trace,
			      &(struct far_end_options){ .filter = &window,
							 .kernel_names = options->kernel_names });
	struct differences differences = { 0 };
	vec_foreach (end, &ends)
		add_end(&differences, tell_cause(trace, *end), end->ns);
	vec_deinit(&ends);
	vec_foreach (time, &chains->bin_times) {
		if (time->bin != bin)
			continue;
		const struct line *line = &chains->lines.items[time->line];
		struct far_end end =
			chains_far_end(chains, line, line->group - 1, 0, options->kernel_names);
		add_end(&differences, tell_cause(trace, end), -time->ns);
		ns += time->ns;
	}
	expect_no_differences(trial, &differences);
	return ns;
}

TEST(lines_know_their_far_ends_bin_by_bin_however_they_are_folded_cut_or_shortened)
{
	unsigned shortened = 0, clients = 0;
	for (uint64_t round = 0; round < trial_rounds(120); round++) {
		CLEANUP(trial_deinit) struct trial trial;
		trial_init(&trial, round,
			   (struct trial_size){ round % 2 ? 40 : 8, 400, round % 3 });
		const struct trace *trace = trial.trace;
		AUTO_FREE bool *kernel_names = find_kernel_names(trace);
		struct teller teller = { .trace = trace };
		struct chain_options options = trial_options(&trial, VIEW_CHAIN);
		options.filter = options.filter ?: &(struct filter){ 0 };
		options.budget_bytes = round % 4 < 2 ? 1 + test_random(&trial.seed, 20000) : 0;
		options.group_of = group_by_name;
		options.cause_of = cause_of;
		options.kernel_names = kernel_names;
		options.context = &teller;
		/* Events fall on the borders of these bins, and between them. */
		uint64_t bin_ns = (10 + test_random(&trial.seed, 100)) * HISTORY_TICK_NS / 2;
		options.bins = (struct bins){ trace->start_ns, bin_ns,
					      (trace->end_ns - trace->start_ns) / bin_ns + 1 };

		struct chains *chains = chains_build(trace, &options);
		uint64_t ns = 0;
		for (uint32_t bin = 0; bin < options.bins.count; bin++)
			ns += check_bin(&trial, &options, chains, bin);
		EXPECT_NUMBER(ns, chains->total_ns);
		shortened += chains->shortened_ns > 0;
		vec_foreach (end, &chains->far_ends)
			clients += end->client != 0;
		chains_destroy(chains);
		interner_deinit(&teller.causes.texts);
	}
	CU_ASSERT(shortened > 10 && clients > 100);
}

TEST(far_ends_name_what_was_slept_on_and_who_had_the_cpu)
{
	struct events *events = events_create(EVENTS_CAPTURE, "story");
	uint32_t writer = events_thread_of_tid(events, 1), hog = events_thread_of_tid(events, 2);
	events_rename(events, writer, events_name(events, "writer", strlen("writer")));
	events_rename(events, hog, events_name(events, "hog", strlen("hog")));
	events_set_role(events, hog, ROLE_NAMED);
	uint32_t file =
		events_object(events, (struct trace_object){ .type = OBJECT_FILE, .path = "/wal" });
	events_switch(events, &(struct event_switch){ .time_ns = 100,
						      .prev = writer,
						      .next = hog,
						      .state = 'D',
						      .object = file });
	events_wake(events,
		    &(struct event_wake){ 110, 0, 0, THREAD_IDLE, writer, 0, CHAIN_END_NONE });
	events_switch(events, &(struct event_switch){
				      .time_ns = 140, .prev = hog, .next = writer, .state = 'R' });
	struct trace *trace = events_finish(events);

	far_end_vec ends = { 0 };
	AUTO_FREE bool *kernel_names = xcalloc(trace->names.count, sizeof(bool));
	far_ends_find(&ends, trace, &(struct far_end_options){ .kernel_names = kernel_names });
	EXPECT_NUMBER(ends.count, 2);
	vec_foreach (end, &ends) {
		bool asleep = end->end == CHAIN_END_INTERRUPT;
		EXPECT_NUMBER(end->ns, asleep ? 10 : 30);
		EXPECT_NUMBER(end->object, asleep ? file : 0);
		EXPECT_NUMBER(end->holder, asleep ? 0 : trace->threads.items[hog].name);
	}
	vec_deinit(&ends);
	trace_destroy(trace);
}
