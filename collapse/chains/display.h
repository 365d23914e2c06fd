/* A trace's names and stacks as the options print them. Equal texts get equal ids. */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "collapse/chains/chains.h"

/* Set the first four; the rest starts as zeroes. */
struct display {
	const struct trace *trace;
	const struct chain_options *options;
	struct stacks *stacks; /* where the results go */
	struct interner *names;

	/* By the trace's id: the result plus 1, or 0 if it has not been needed yet. */
	VEC(uint32_t) shown_stacks, merged_names;
	struct map names_with_tid;
	VEC(uint32_t) shown_frames, frame_of_text;
	VEC(struct frame) unnamed;
	VEC(uint32_t) kept;
	struct buf text;
};

void display_deinit(struct display *display);

uint32_t display_stack(struct display *display, uint32_t stack);
/* As it prints without --tid. */
uint32_t display_merged_name(struct display *display, uint32_t name);
/* `name` was that of `thread` at `time_ns`. */
uint32_t display_name(struct display *display, uint32_t name, uint32_t thread, uint64_t time_ns);
