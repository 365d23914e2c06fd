#include "explain/rules/socket_roles.h"

#include "base/alloc.h"
#include "trace/stack_test.h"

enum socket_role socket_role_of_object(const struct trace_object *object)
{
	if (object->type != OBJECT_SOCKET || object->socket.side == SOCKET_NO_SIDE)
		return SOCKET_ROLE_UNKNOWN;
	bool serves =
		object->socket.side == SOCKET_ACCEPTED || object->socket.side == SOCKET_LISTENING;
	return serves ? SOCKET_ROLE_SERVER : SOCKET_ROLE_CLIENT;
}

static void add_role(struct socket_roles *roles, const struct thread *thread, enum socket_role role)
{
	if (role != SOCKET_ROLE_UNKNOWN && thread_process(thread))
		map_slot(&roles->by_process, thread_process(thread))->value |= role;
}

/*
 * Perf text names no sockets. There, a server shows itself by sleeping in accept(), or by being
 * woken by a new connection; the thread that made the connection is then a client.
 */
void socket_roles_find(struct socket_roles *roles, const struct trace *trace,
		       struct wait_sites *sites)
{
	static const char *const connecting[] = { "__sys_connect*", "unix_stream_connect",
						  "tcp_child_process", NULL };
	CLEANUP(stack_test_deinit)
	struct stack_test connects = { .stacks = &trace->stacks, .patterns = connecting };
	trace_foreach_span (thread, span, trace) {
		if (!span_is_sleep(trace, span))
			continue;
		const struct span_kind *kind = span_kind(trace, span);
		enum wait_class class = sleep_class(trace, sites, span);
		bool got_connection = (class == WAIT_POLL || class == WAIT_ACCEPT) &&
				      stack_test_passes(&connects, kind->wake_stack);
		if (class == WAIT_ACCEPT || got_connection)
			add_role(roles, thread, SOCKET_ROLE_SERVER);
		else
			add_role(roles, thread, socket_role_of_object(sleep_object(trace, kind)));
		if (got_connection && span_has_waker(trace, span))
			add_role(roles, &trace->threads.items[span->other], SOCKET_ROLE_CLIENT);
		bool got_request =
			class == WAIT_ACCEPT || got_connection ||
			socket_role_of_object(sleep_object(trace, kind)) == SOCKET_ROLE_SERVER;
		if (got_request && span_has_waker(trace, span))
			map_slot(&roles->served,
				 map_pair(thread_process(&trace->threads.items[span->other]),
					  thread_process(thread)));
	}
}

void socket_roles_deinit(struct socket_roles *roles)
{
	map_deinit(&roles->by_process);
	map_deinit(&roles->served);
}
