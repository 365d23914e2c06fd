/*
 * A reason says why a thread was held up, where the way in which its chain ended does not: a wait
 * for the disk may be a major fault, and a wait for a CPU may be a cgroup's quota.
 */
#pragma once

#include "trace/object.h"
#include "trace/stacks.h"
#include "trace/waits/wait_rules.h"

enum reason {
	REASON_NONE,
	REASON_CPU_THROTTLED,
	REASON_IO_THROTTLED,
	REASON_RECLAIM,
	REASON_WRITEBACK_THROTTLED,
	REASON_MAJOR_FAULT,
	REASON_DNS,
	REASON_CONNECT,
	REASON_LOCK_POLLING, /* it sleeps between tries for a lock */
	REASON_STUCK,        /* nothing ended its wait, which was far longer than such waits are */
	REASON_DEADLOCK,
	REASON_CALL,             /* it waits for another service to answer */
	REASON_PUT_ASIDE,        /* an event loop has read a request, and does nothing for it */
	REASON_HOLDS_EVENT_LOOP, /* it is in a callback, so its loop can serve nobody else */
	REASON_COUNT,
};

enum {
	REASON_MAX_FRAMES = 8
};

struct reason_info {
	const char *name; /* in JSON; NULL for none */
	/*
	 * The rest is for reasons that a stack or a socket tells. The first of them that fits wins.
	 */
	const char *label; /* completes "waited for" */
	enum wait_class class;
	const char *busy; /* completes "was", if it can be spent on a CPU too; else NULL */
	const char *frames[REASON_MAX_FRAMES]; /* patterns for function_matches() */
};

extern const struct reason_info reasons[REASON_COUNT];

/* The stack is a sleep's, or else a CPU sample's. */
enum reason reason_of_stack(const struct stacks *stacks, uint32_t stack, bool is_asleep);
enum reason reason_of_socket(const struct object_socket *socket);
