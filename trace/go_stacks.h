/* What the frames of a stack tell about Go's scheduler and its goroutines. */
#pragma once

#include "trace/stack_test.h"

#define GO_MAIN_FUNCTION "main.main"
#define GO_PARK_FUNCTION "runtime.gopark"

enum go_sign {
	GO_SCHEDULES,   /* the thread is between goroutines */
	GO_KEEPS_HOUSE, /* it is one of the runtime's that never run any */
	GO_POLLS,       /* it asks the kernel which files are ready */
	GO_RUNS_TIMER,
	GO_SLEEPS,        /* the goroutine parks for a set time */
	GO_AWAITS_POLLER, /* the goroutine parks until a file is ready */
	GO_USES_NETWORK,
	/* The rest are for the stacks of the kernel's wakes. */
	GO_BRINGS_NEWS,       /* a file has become ready */
	GO_INTERRUPTS_POLLER, /* but only the runtime's own */
	GO_ENDS_PROCESS,
	GO_EXITS,
	GO_SIGNS,
};

/* Remembers each answer. Set `stacks`; the rest starts as zeroes. */
struct go_stacks {
	const struct stacks *stacks;
	struct stack_test tests[GO_SIGNS];
};

void go_stacks_deinit(struct go_stacks *all);

bool go_stacks_has(struct go_stacks *all, uint32_t stack, enum go_sign sign);
bool go_stacks_has_any(struct go_stacks *all, enum go_sign sign);
/* Returns the function that the stack's goroutine began in, or NULL if the stack does not tell. */
const char *go_stacks_entry(const struct go_stacks *all, uint32_t stack);
