/*
 * Counted stacks: each has a value, and nothing says when it happened. They are what a source gives
 * when its input has no events. All zeroes is an empty profile.
 */
#pragma once

#include "base/buf.h"
#include "base/intern.h"

#define FRAME_NO_STACK "[no stack]"

enum {
	PROFILE_MAX_LINES = 20 * 1000 * 1000 /* sources refuse more different stacks than this */
};

enum profile_measure {
	MEASURE_UNKNOWN,
	MEASURE_CPU,
	MEASURE_OFF_CPU,
};

struct profile {
	struct interner frames; /* names */
	struct interner stacks; /* arrays of frame ids, in the order of a folded line */
	VEC(double) values;     /* by stack id; stack 0 is the empty one, and has none */
	double total;
	/* The rest is what a source knows. */
	enum profile_measure measure;
	uint64_t unit_ns;   /* what a value of 1 stands for, or 0 if that is no known time */
	bool lacks_threads; /* its lines start with a frame, and not with a thread's name */
};

struct profile_line {
	const uint32_t *frames;
	size_t count;
	double value;
};

/* Equal stacks add up. An empty stack or a zero value adds nothing. */
void profile_add(struct profile *profile, const uint32_t *frames, size_t count, double value);
/* The same, but an empty stack counts as FRAME_NO_STACK. */
void profile_add_or_count_stackless(struct profile *profile, const uint32_t *frames, size_t count,
				    double value);
/* The same again for frames joined by ';'. */
void profile_add_text(struct profile *profile, const char *text, size_t size, double value);
/* Keeps the frames. */
void profile_forget_lines(struct profile *profile);
void profile_deinit(struct profile *profile);

static inline uint32_t profile_line_count(const struct profile *profile)
{
	return interner_count(&profile->stacks) - 1;
}

/* Appends the frames of a line, joined by ';'. */
void profile_add_line_text(struct buf *out, const struct profile *profile,
			   struct profile_line line);

/* Lines count from 0, in order of arrival. */
static inline struct profile_line profile_line(const struct profile *profile, uint32_t index)
{
	return (struct profile_line){
		.frames = interned_data(&profile->stacks, index + 1),
		.count = interned_size(&profile->stacks, index + 1) / sizeof(uint32_t),
		.value = profile->values.items[index + 1],
	};
}

static inline const char *profile_frame(const struct profile *profile, uint32_t frame)
{
	return interned_string(&profile->frames, frame);
}
