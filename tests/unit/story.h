/* A recording told by hand, in milliseconds, on a machine with a CPU for every thread. */
#pragma once

#include "base/buf.h"
#include "explain/analysis/explanation.h"
#include "trace/events.h"

/* Stacks are as for history_stack(). */
#define BY_TIMER "|asm_sysvec_apic_timer_interrupt;hrtimer_wakeup"
#define BY_DISK "|asm_common_interrupt;blk_update_request"
#define BY_UNLOCK "|do_futex;futex_wake"
#define BY_EXIT "|do_exit;do_notify_parent"
#define BY_WRITE "|__x64_sys_write"
#define NAP "|__x64_sys_clock_nanosleep;do_nanosleep"
#define FUTEX "|__x64_sys_futex;futex_wait"
#define RECV "|__x64_sys_recvfrom;sk_wait_data"
#define EPOLL "|__x64_sys_epoll_wait;ep_poll"

/* Objects for story_on(). */
#define FILE_AT(name) ((struct trace_object){ .type = OBJECT_FILE, .path = (name) })
#define FUTEX_AT(at) ((struct trace_object){ .type = OBJECT_FUTEX, .path = "", .address = (at) })
#define MUTEX_AT(at) ((struct trace_object){ .type = OBJECT_MUTEX, .path = "", .address = (at) })
#define SOCKET_TO(name, ...)                                                                       \
	((struct trace_object){ .type = OBJECT_SOCKET, .path = (name), .socket = { __VA_ARGS__ } })

struct story {
	struct events *events;
	uint64_t now_ns;
	uint32_t object, owner; /* of the next sleep only */
	struct trace *trace;
	struct explanation *explanation;
	struct buf text;
};

struct story story_begin(void);
void story_deinit(struct story *story);

/* A running target, whose tid is its number. With `process` 0 it leads a process of its own. */
uint32_t story_thread(struct story *story, const char *name, uint32_t process);
void story_pass(struct story *story, unsigned ms);
/* The next sleep is on this object. */
void story_on(struct story *story, struct trace_object object, uint32_t owner);
/* `state` is a ps letter. */
void story_stop(struct story *story, uint32_t thread, char state, const char *stack);
void story_sleep(struct story *story, uint32_t thread, const char *stack);
/* `thread` takes the CPU over from `holder`. */
void story_resume(struct story *story, uint32_t thread, uint32_t holder);
/* Wakes `thread`, which runs at once. */
void story_wake(struct story *story, uint32_t waker, uint32_t thread, const char *stack);
/* A sleep of `ms` that a timer ends. */
void story_nap(struct story *story, uint32_t thread, const char *stack, unsigned ms);

/* Ends the recording and explains it, anew if called again. Returns "KIND THREAD MS" a cause. */
const char *story_causes(struct story *story, struct explain_options options);
/* After that: the screen, with its wrapped lines joined. */
const char *story_text(struct story *story);
