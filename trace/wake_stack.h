/*
 * Tells from the stack of a wake whether the thread on that CPU really is the waker. An interrupt
 * runs on top of whichever thread it lands on, and that bystander must not be blamed.
 *
 * The recorder makes the same decision from addresses, in bpf/record/kernel_stack.bpf.h.
 */
#pragma once

#include <stddef.h>

#include "trace/chain_end.h"

/*
 * Takes the names of the frames, leaf first. Returns CHAIN_END_NONE if the thread is the waker, a
 * kind of interrupt, or CHAIN_END_WAKER_UNKNOWN if the wake began on another CPU. Sets *kept to how
 * many frames from the leaf belong to the wake; the rest are the bystander's.
 */
enum chain_end wake_stack_judge(const char *const *frames, size_t count, bool by_idle_task,
				size_t *kept);
