/*
 * Turns registers and stack bytes into frames. It needs no privileges and touches no process, and
 * it trusts neither the stack bytes nor the ELF files.
 *
 * For each frame, the module that holds its pc gives a rule (unwind/module.h), and applying that
 * rule to the walk (unwind/walk.h) gives the caller's registers. Code that has no module is left by
 * its frame pointer (unwind/frame_pointer.h).
 */
#pragma once

#include "unwind/input.h"
#include "unwind/module.h"
#include "unwind/result.h"

void unwind_stack(const struct unwind_input *input, struct unwind_result *result);
