/* What the names of well-known functions say about a wait. */
#pragma once

#include <stdbool.h>

enum wait_class {
	WAIT_OTHER,
	WAIT_LOCK,
	WAIT_CONDITION, /* on a futex that is not known to be a lock */
	WAIT_PIPE_READ,
	WAIT_PIPE_WRITE,
	WAIT_SOCKET_READ,
	WAIT_POLL,
	WAIT_ACCEPT,
	WAIT_FOR_WORK,
	WAIT_NAP,
	WAIT_CHILD,
	WAIT_JOIN,
	WAIT_SIGNAL,
	WAIT_DISK,
};

struct known_wait {
	const char *frame; /* as for frame_matches(); after a leading '*', text in the frame */
	enum wait_class class;
	const char *label; /* completes "waited for" */
	const char *needs; /* another frame that the stack must have, or NULL */
};

/* Of two entries, the one with the lower address tells more. Both return NULL for other names. */
const struct known_wait *known_user_wait(const char *function);
const struct known_wait *known_kernel_wait(const char *function);

/* Whether it only passes a call on, so that its caller says more about what a thread was at. */
bool known_wrapper(const char *function);
/* Whether a poll or a sleep that it calls itself is a wait for work. */
bool known_main_loop(const char *function);
/* "fsync" for "__x64_sys_fsync"; NULL for a function that is no system call's entry. */
const char *known_system_call(const char *function);
/* Whether a stack goes on in the kernel from here, for stacks that come as bare text. */
bool known_kernel_entry(const char *function);
