/* The far ends beside the ends of whole chains, on seeded histories. */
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

static void add_end(struct differences *differences, struct told_end end, uint64_t ns)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	buf_printf(&text, "%s %s %s %d %d %d ", end.waiter, end.thread, end.client ?: "", end.end,
		   end.has_waker, end.client_is_waiter);
	add_stack(&text, end.stacks, end.stack);
	add_stack(&text, end.stacks, end.client_stack);
	*vec_slot(&differences->ns, intern(&differences->texts, text.data, text.size)) += ns;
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

		AUTO_FREE bool *kernel_names = xcalloc(trace->names.count, sizeof(bool));
		for (uint32_t name = 0; name < trace->names.count; name++)
			kernel_names[name] = is_kernel(trace->names.items[name].merged);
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
		struct chains *chains =
			chains_build(trace, &(struct chain_options){ .filter = filter });
		vec_foreach (line, &chains->lines)
			add_end(&differences, end_of_line(chains, line), -line->ns);
		chains_destroy(chains);

		for (uint32_t id = 0; id < differences.ns.count; id++)
			if (differences.ns.items[id])
				trial_require_same(&trial, interned_string(&differences.texts, id),
						   "");
		interner_deinit(&differences.texts);
		vec_deinit(&differences.ns);
	}
	CU_ASSERT(other_clients > 100);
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
