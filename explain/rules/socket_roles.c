#include "explain/rules/socket_roles.h"

#include "base/alloc.h"
#include "base/text.h"

static enum side judge_object(const struct trace_object *object)
{
	if (object->kind != CAPTURE_OBJECT_SOCKET || !object->name)
		return SIDE_UNKNOWN;
	const char *rest = strchrnul(object->name, ' ');
	if (text_starts_with(rest, " from ") || text_starts_with(rest, " listening "))
		return SIDE_SERVER;
	/* A pair of sockets has no address, and no sides. */
	return strpbrk(rest, ":/@") && !strstr(object->name, "socket:[") ? SIDE_CLIENT
									 : SIDE_UNKNOWN;
}

static void add_side(struct sides *sides, const struct thread *thread, enum side side)
{
	if (side != SIDE_UNKNOWN && thread_process(thread))
		map_slot(&sides->of_process, thread_process(thread))->value |= side;
}

void sides_find(struct sides *sides, struct places *places)
{
	static const char *const connecting[] = { "__sys_connect*", "unix_stream_connect",
						  "tcp_child_process", NULL };
	const struct trace *trace = sides->trace;
	CLEANUP(stack_test_deinit)
	struct stack_test connects = { .stacks = &trace->stacks, .patterns = connecting };
	vec_foreach (object, &trace->objects)
		vec_push(&sides->of_object, judge_object(object));

	trace_foreach_span (thread, span, trace) {
		if (!span_is_sleep(trace, span))
			continue;
		const struct span_kind *kind = span_kind(trace, span);
		enum wait_class class = sleep_class(trace, places, span);
		bool connected = (class == WAIT_POLL || class == WAIT_ACCEPT) &&
				 stack_test_passes(&connects, kind->wake_stack);
		add_side(sides, thread,
			 class == WAIT_ACCEPT || connected ? SIDE_SERVER
							   : side_of_object(sides, kind->object));
		if (connected && span_has_waker(trace, span))
			add_side(sides, &trace->threads.items[span->other], SIDE_CLIENT);
	}
}

void sides_deinit(struct sides *sides)
{
	map_deinit(&sides->of_process);
	vec_deinit(&sides->of_object);
}
