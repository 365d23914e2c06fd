/*
 * The unwinding thread's view of code files: their CFI, their records in the capture, and the names
 * that only the recorder can see. It holds a file from the first frame in it until long unused.
 */
#pragma once

#include "collectors/record/handoff/address_space.h"
#include "collectors/record/translate/catalog.h"
#include "unwind/unwind.h"

struct code;

struct code *code_create(struct catalog *catalog);
/* Saves the last JIT names and lets go of every file. */
void code_destroy(struct code *code);

/* For struct unwind_input. */
bool code_locate(struct code *code, const struct space *space, uint64_t pc,
		 struct unwind_place *place);
/* The id of a frame that the unwinder found. */
uint32_t code_frame(struct code *code, const struct unwind_frame *frame, uint64_t time_ns);

/* Call this a few times a second. */
void code_tick(struct code *code, uint64_t now_ns);
