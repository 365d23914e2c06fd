/* Questions about a trace's sleeps that the idle rule, the critical path and the ranking share. */
#pragma once

#include "explain/rules/wait_site.h"
#include "trace/trace.h"

/* Declares `thread` and `span`: each span of each thread. */
#define trace_foreach_span(thread, span, trace)                                                    \
	vec_foreach (thread, &(trace)->threads)                                                    \
		vec_foreach (span, &(thread)->spans)

static inline uint32_t thread_id(const struct trace *trace, const struct thread *thread)
{
	return thread - trace->threads.items;
}

/* Perf text may give no pid; each thread then stands for itself. */
static inline uint32_t thread_process(const struct thread *thread)
{
	return thread->pid ?: thread->tid;
}

static inline uint64_t span_ns(const struct thread *thread, const struct span *span)
{
	return span_end_ns(thread, span) - span->start_ns;
}

static inline bool span_is_sleep(const struct trace *trace, const struct span *span)
{
	const struct span_kind *kind = span_kind(trace, span);
	return kind->state == SPAN_ASLEEP && !(kind->flags & SPAN_NOT_STARTED);
}

/* The place of a sleep. What it slept on tells a mutex where the C library has no names. */
static inline struct place sleep_place(const struct trace *trace, struct places *places,
				       uint32_t stack, uint32_t object)
{
	struct place place = *places_get(places, stack);
	if (place.class == WAIT_CONDITION && object &&
	    trace->objects.items[object].kind == CAPTURE_OBJECT_MUTEX) {
		place.class = WAIT_LOCK;
		place.label = "a mutex";
	}
	return place;
}

static inline enum wait_class sleep_class(const struct trace *trace, struct places *places,
					  const struct span *span)
{
	const struct span_kind *kind = span_kind(trace, span);
	return sleep_place(trace, places, kind->stack, kind->object).class;
}

/* Remembers which stacks have one of some frames. Set the first two; the rest starts as zeroes. */
struct stack_test {
	const struct stacks *stacks;
	const char *const *patterns; /* ends with NULL */
	VEC(uint8_t) results;        /* by stack: the answer plus 1 */
};

static inline bool stack_test_passes(struct stack_test *test, uint32_t stack)
{
	uint8_t *result = vec_slot(&test->results, stack);
	for (const char *const *pattern = test->patterns; !*result; pattern++)
		*result = *pattern ? 2 * stack_has_frame(test->stacks, stack, *pattern) : 1;
	return *result == 2;
}

/* For wake stacks: whether the waker was ending. */
static inline struct stack_test stack_test_of_exits(const struct stacks *stacks)
{
	static const char *const patterns[] = { "do_exit", NULL };
	return (struct stack_test){ .stacks = stacks, .patterns = patterns };
}

static inline void stack_test_deinit(struct stack_test *test)
{
	vec_deinit(&test->results);
}
