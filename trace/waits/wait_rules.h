/*
 * What well-known functions say about a wait. Each rule is one row of the table in wait_rules.c,
 * and a new rule needs no change anywhere else.
 */
#pragma once

#include <stdbool.h>

/* The idle rule and the critical path treat all waits of one class alike. */
enum wait_class {
	WAIT_OTHER,
	WAIT_LOCK,
	WAIT_CONDITION, /* a condition variable, or a queue of messages */
	WAIT_FUTEX,     /* one that no known function made: it may be a lock of the program's own */
	WAIT_SEMAPHORE,
	WAIT_PIPE_READ,
	WAIT_PIPE_WRITE,
	WAIT_SOCKET_READ,
	WAIT_POLL,
	WAIT_COMPLETION, /* of asynchronous I/O, which may be another thread's */
	WAIT_ACCEPT,
	WAIT_FOR_WORK, /* a place where a program is known to rest between jobs */
	WAIT_NAP,      /* a sleep for a set time */
	WAIT_CHILD,
	WAIT_JOIN,
	WAIT_SIGNAL,
	WAIT_DISK,
};

/*
 * Whether one thread waits there for another to hand it something, which may be work or a result.
 */
static inline bool wait_class_is_handoff(enum wait_class class)
{
	return class == WAIT_CONDITION || class == WAIT_FUTEX || class == WAIT_SEMAPHORE;
}

/* Whether a thread that sleeps there for good is about as likely to be stuck as to be idle. */
static inline bool wait_class_may_hang_unseen(enum wait_class class)
{
	return class == WAIT_FUTEX || class == WAIT_SEMAPHORE || class == WAIT_PIPE_READ;
}

/*
 * Where a rule's function must be in the stack. A rule of a later scope overrides an earlier one.
 */
enum wait_rule_scope {
	IN_KERNEL,
	IN_PLACE_OF_KERNEL, /* a C library call, where the kernel's frames have no names */
	/*
	 * Anywhere among the user frames, if the kernel frames show a futex, a poll or a nap, or if
	 * there are none. A page fault inside a lock's code is not a wait for that lock.
	 */
	IN_USER_CODE,
	ABOVE_CONDITION, /* anywhere among the callers of a wait on a condition variable */
	/* The innermost interpreted frames, above a handoff or a pipe: see interpreted_calls.h. */
	IN_LIBRARY_CODE,
	AS_CALLER, /* the nearest caller, wrappers aside, of a poll or a nap */
};

struct wait_rule {
	enum wait_rule_scope scope;
	const char *function; /* a pattern for function_matches() */
	enum wait_class class;
	const char *label; /* completes "waited for" */
	/*
	 * Another function that the stack must have, or NULL. All stacks that get the same label
	 * through a landmark are ranked as one wait, whichever calls led there.
	 */
	const char *landmark;
};

/*
 * Returns the first rule of a scope for this function, or NULL. When several frames of a stack have
 * rules, the rule with the lowest address is the most specific.
 */
const struct wait_rule *wait_rule_find(enum wait_rule_scope scope, const char *function);
