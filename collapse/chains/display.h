/*
 * Turns the names and stacks of a trace into those that the options print. The functions take ids
 * of the trace and return ids in the tables of the result, where equal texts have equal ids.
 */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "collapse/chains/chain_lines.h"
#include "collapse/chains/chain_options.h"

/* Set the first four; the rest starts as zeroes. */
struct display {
	const struct trace *trace;
	const struct chain_options *options;
	struct stacks *stacks; /* where the results go */
	struct interner *names;

	/* By the trace's id: the result plus 1, or 0 if it has not been needed yet. */
	VEC(uint32_t) shown_stacks, merged_names;
	struct map names_with_tid;
	VEC(uint32_t) shown_frames;  /* by the trace's frame; 0 if it has not been needed yet */
	VEC(uint32_t) frame_of_text; /* frames that print alike are one, whatever their flags */

	/* While a stack is turned: the current run of unnamed frames, and the frames so far. */
	VEC(struct frame) unnamed;
	VEC(uint32_t) kept;
	struct buf text;
};

void display_deinit(struct display *display);

uint32_t display_stack(struct display *display, uint32_t stack);
/* Adds to a printed stack a last frame that stands for no code, and that no option leaves out. */
uint32_t display_with_marker(struct display *display, uint32_t shown, const char *text);
/* A name as it prints without --tid. */
uint32_t display_merged_name(struct display *display, uint32_t name);
/* A name as it prints. `thread` had it at `time_ns`, which decides the id that --tid adds. */
uint32_t display_name(struct display *display, uint32_t name, uint32_t thread, uint64_t time_ns);
