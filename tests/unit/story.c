#include "tests/unit/story.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "explain/analysis/explain_trace.h"
#include "explain/render/explanation_text.h"
#include "tests/unit/history.h"
#include "trace/joins/joins.h"
#include "trace/requests/requests.h"

struct story story_begin(void)
{
	struct story story = { .events = events_create(EVENTS_CAPTURE, "story"),
			       .now_ns = NS_PER_S };
	events_divide_cpu_waits(story.events);
	return story;
}

void story_deinit(struct story *story)
{
	explanation_destroy(story->explanation);
	trace_destroy(story->trace);
	events_destroy(story->events);
	buf_deinit(&story->text);
}

uint32_t story_thread(struct story *story, const char *name, uint32_t process)
{
	uint32_t thread =
		events_add_thread(story->events, events_trace(story->events)->threads.count);
	events_trace(story->events)->threads.items[thread].pid = process ?: thread;
	events_rename(story->events, thread, events_name(story->events, name, strlen(name)));
	story_resume(story, thread, THREAD_IDLE);
	return thread;
}

void story_pass(struct story *story, unsigned ms)
{
	story->now_ns += (uint64_t)ms * NS_PER_MS;
}

void story_on(struct story *story, struct trace_object object, uint32_t owner)
{
	story->object = events_object(story->events, object);
	story->owner = owner;
}

void story_stop(struct story *story, uint32_t thread, char state, const char *stack)
{
	events_switch(story->events,
		      &(struct event_switch){ .time_ns = story->now_ns,
					      .cpu = thread,
					      .prev = thread,
					      .state = state,
					      .stack = history_stack(story->events, stack),
					      .object = story->object,
					      .owner_tid = story->owner });
	story->object = story->owner = 0;
}

void story_sleep(struct story *story, uint32_t thread, const char *stack)
{
	story_stop(story, thread, 'S', stack);
}

void story_resume(struct story *story, uint32_t thread, uint32_t holder)
{
	events_switch(story->events, &(struct event_switch){ .time_ns = story->now_ns,
							     .cpu = thread,
							     .prev = holder,
							     .next = thread,
							     .state = 'R' });
}

void story_wake(struct story *story, uint32_t waker, uint32_t thread, const char *stack)
{
	events_wake(story->events,
		    &(struct event_wake){ .time_ns = story->now_ns,
					  .cpu = waker,
					  .waker = waker,
					  .wakee = thread,
					  .stack = history_stack(story->events, stack) });
	story_resume(story, thread, THREAD_IDLE);
}

void story_nap(struct story *story, uint32_t thread, const char *stack, unsigned ms)
{
	story_sleep(story, thread, stack);
	story_pass(story, ms);
	story_wake(story, THREAD_IDLE, thread, BY_TIMER);
}

const char *story_causes(struct story *story, struct explain_options options)
{
	if (story->events) {
		events_seen(story->events, story->now_ns, THREAD_IDLE);
		story->trace = events_finish(story->events);
		story->events = NULL;
		joins_apply(story->trace, JOIN_ALL);
		requests_find(story->trace);
	}
	explanation_destroy(story->explanation);
	story->explanation = explain_trace(story->trace, &options);
	story->text.size = 0;
	vec_foreach (cause, &story->explanation->causes.ranked)
		buf_printf(&story->text, "%s%s %s %g", story->text.size ? ", " : "",
			   chain_ends[(*cause)->end].kind, (*cause)->thread,
			   (double)(*cause)->ns / NS_PER_MS);
	return buf_string(&story->text);
}

const char *story_text(struct story *story)
{
	CLEANUP(buf_deinit) struct buf screen = { 0 };
	explanation_text_add(&screen, story->explanation, false);
	story->text.size = 0;
	for (const char *at = buf_string(&screen); *at;) {
		size_t blanks = strspn(at, " \n");
		buf_add(&story->text, blanks ? " " : at, 1);
		at += blanks ?: 1;
	}
	return buf_string(&story->text);
}
