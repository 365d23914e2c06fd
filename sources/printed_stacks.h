/* Builds a profile from stacks that a tool has printed with a frame on each line. */
#pragma once

#include "base/buf.h"
#include "base/slice.h"
#include "sources/lines.h"
#include "trace/profile.h"

typedef VEC(uint32_t) frame_list;

/* Set `profile`; the rest starts as zeroes. */
struct printed_stacks {
	struct profile *profile;
	frame_list line;       /* the caller puts it together, in the order of a folded line */
	struct interner texts; /* as they were printed */
	VEC(uint32_t) frames_by_text;
	VEC(uint8_t) traits; /* by frame */
	struct buf name;
	double asleep;    /* the value of the lines that end in the scheduler */
	bool has_threads; /* the caller sets it if any line begins with a thread */
	struct unread_lines unread;
};

void printed_stacks_deinit(struct printed_stacks *stacks);

/* These return a frame of the profile's. */
uint32_t printed_stacks_frame(struct printed_stacks *stacks, struct slice text);
uint32_t printed_stacks_thread(struct printed_stacks *stacks, struct slice name);

/* Whether any of the frames is surely the kernel's. */
bool printed_stacks_in_kernel(const struct printed_stacks *stacks, const frame_list *frames);
/* Appends frames that were printed leaf first to `line`, root first and without the tracer's. */
void printed_stacks_add_reversed(struct printed_stacks *stacks, const frame_list *frames);
/* Counts `line`, and empties it. Fails if the profile is past its limit. */
int printed_stacks_count(struct printed_stacks *stacks, double value, const char *input_name,
			 struct error *err);
/*
 * If nothing has said what the values measure, tells that from the stacks. Returns `notes` and one
 * on the unread lines, as a string that the caller frees, or NULL if there is nothing to say.
 */
char *printed_stacks_finish(struct printed_stacks *stacks, const char *input_name,
			    struct buf notes);
