/*
 * The unwinding thread's view of code files: their CFI, their records in the capture, and the names
 * that only the recorder can see. It holds a file from the first frame in it until long unused.
 */
#pragma once

#include "collectors/record/handoff/address_space.h"
#include "collectors/record/translate/catalog.h"
#include "unwind/unwind.h"

struct code_modules;

struct code_modules *code_modules_create(struct catalog *catalog);
/* Saves the last JIT names and lets go of every file. */
void code_modules_destroy(struct code_modules *code);

/* For struct unwind_input. */
bool code_modules_locate(struct code_modules *code, const struct address_space *space, uint64_t pc,
			 struct unwind_place *place);
/* The id of a frame that the unwinder found. */
uint32_t code_modules_frame(struct code_modules *code, const struct unwind_frame *frame,
			    uint64_t time_ns);

/* Call this a few times a second. */
void code_modules_tick(struct code_modules *code, uint64_t now_ns);
