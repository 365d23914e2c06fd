/*
 * Saves the names of one process's JIT frames. A runtime may write a name well after the code has
 * run, and may reuse the address later, so each frame is looked up again as its map grows.
 */
#pragma once

#include "collectors/record/handoff/code_file.h"
#include "collectors/record/translate/catalog.h"

/* jit_names_see() is called at least this often for a frame that is in use. */
#define JIT_SIGHTING_NS (50 * NS_PER_MS)

struct jit_names;

struct jit_names *jit_names_create(void);
void jit_names_destroy(struct jit_names *names);

/* Notes that a frame was on a stack at this time, which decides among names for one address. */
void jit_names_see(struct jit_names *names, uint32_t frame, uint64_t address, uint64_t time_ns);
/* Reads what is new in the file's maps, and writes the names that this changes. */
void jit_names_update(struct jit_names *names, const struct code_file *file, bool last,
		      struct catalog *catalog);

/* Frames that were seen so far get no more names. */
void jit_names_forget_frames(struct jit_names *names);
