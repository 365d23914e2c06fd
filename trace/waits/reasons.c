#include "trace/waits/reasons.h"

#include "trace/waits/function_kinds.h"
#include "trace/waits/interpreted_calls.h"

enum {
	DNS_PORT = 53
};

const struct reason_info reasons[REASON_COUNT] = {
	[REASON_CPU_THROTTLED] = { .name = "cpu_throttled" },
	[REASON_IO_THROTTLED] = { .name = "io_throttled" },
	[REASON_RECLAIM] = { "reclaim",
			     "memory to be reclaimed",
			     WAIT_OTHER,
			     "reclaiming memory",
			     { "try_to_free_pages", "try_to_free_mem_cgroup_pages",
			       "*mem_cgroup_handle_over_high", "reclaim_throttle",
			       "try_to_compact_pages" } },
	[REASON_WRITEBACK_THROTTLED] = { "writeback_throttled",
					 "its dirty pages to be written (writeback throttling)",
					 WAIT_DISK,
					 NULL,
					 { "balance_dirty_pages*" } },
	[REASON_MAJOR_FAULT] = { "major_fault",
				 "a page to be read in (a major fault)",
				 WAIT_DISK,
				 NULL,
				 { "filemap_fault", "do_swap_page" } },
	[REASON_DNS] = { "dns",
			 "a DNS lookup",
			 WAIT_OTHER,
			 NULL,
			 { "getaddrinfo", "__GI_getaddrinfo", "*res_context_send", "*res_nsend",
			   "__res_msend*", "*nss_dns_", "*nss_resolve_", "net.(*Resolver).*" } },
	[REASON_CONNECT] = { "connect",
			     "a connection to be accepted",
			     WAIT_OTHER,
			     NULL,
			     { "*_sys_connect", "sk_stream_wait_connect" } },
	[REASON_LOCK_POLLING] = { .name = "lock_polling" },
	[REASON_STUCK] = { .name = "stuck" },
	[REASON_DEADLOCK] = { .name = "deadlock" },
	[REASON_CALL] = { .name = "call" },
	[REASON_PUT_ASIDE] = { .name = "put_aside" },
	[REASON_HOLDS_EVENT_LOOP] = { .name = "holds_event_loop" },
};

static bool has_frame_of(const struct stacks *stacks, struct stack stack,
			 const struct reason_info *reason)
{
	for (size_t i = 0; i < REASON_MAX_FRAMES && reason->frames[i]; i++)
		for (size_t j = 0; j < stack.count; j++)
			if (function_matches(reason->frames[i],
					     stacks_frame(stacks, stack.frames[j]).text))
				return true;
	return false;
}

enum reason reason_of_stack(const struct stacks *stacks, uint32_t stack, bool is_asleep)
{
	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		if ((is_asleep || reasons[reason].busy) &&
		    has_frame_of(stacks, stacks_get(stacks, stack), &reasons[reason]))
			return reason;
	return interpreted_calls_hold_loop(stacks, stacks_get(stacks, stack))
		       ? REASON_HOLDS_EVENT_LOOP
		       : REASON_NONE;
}

enum reason reason_of_socket(const struct object_socket *socket)
{
	bool is_client = socket->side == SOCKET_CONNECTED || socket->side == SOCKET_CONNECTING;
	if (is_client && socket->protocol != SOCKET_UNIX && socket->port == DNS_PORT)
		return REASON_DNS;
	return socket->side == SOCKET_CONNECTING ? REASON_CONNECT : REASON_NONE;
}
