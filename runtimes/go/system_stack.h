/*
 * Go's runtime does much of its work on the thread's own stack. A goroutine gets there by passing a
 * closure to runtime.systemstack, and this finds the way back to that goroutine.
 */
#pragma once

#include "unwind/walk.h"

/* Moves a walk that is in runtime.systemstack, where that has no frame, to its caller. */
bool go_step_off_system_stack(struct walk *walk);
