/* What the steps of trace/joins/joins.h share. */
#pragma once

#include "trace/joins/scope.h"
#include "trace/stack_test.h"
#include "trace/trace.h"

/* A sleep that has been given a thread to follow, which did not wake it at its end. */
struct new_link {
	uint32_t thread, span;
};

struct joiner {
	struct trace *trace;
	enum join_scope scope;
	struct stack_test signals, wait_queues, timeouts;
	struct stack_test waits_for_signal; /* for the stack of a sleep; the others are for wakes */
	VEC(struct new_link) links;
};

void joiner_init(struct joiner *joiner, struct trace *trace, enum join_scope scope);
void joiner_deinit(struct joiner *joiner);

/* Whether a signal interrupted a sleep. A signalfd that becomes readable is an ordinary wake. */
bool joiner_is_signalled(struct joiner *joiner, const struct span_kind *sleep);
/* Whether its time ran out. On a real-time kernel, a thread of the kernel's then wakes it. */
bool joiner_is_timed_out(struct joiner *joiner, const struct span_kind *sleep);

/* The time before a thread's fork is stored as a sleep too, but is none for these purposes. */
static inline bool joiner_is_sleep(const struct joiner *joiner, const struct span *span)
{
	const struct span_kind *kind = span_kind(joiner->trace, span);
	return kind->state == SPAN_ASLEEP && !(kind->flags & SPAN_NOT_STARTED);
}

void joiner_add_flags(struct joiner *joiner, struct span *span, uint16_t flags);
/* Says that nothing ended a sleep. */
void joiner_forget_wake(struct joiner *joiner, struct span *sleep, enum chain_end end);
