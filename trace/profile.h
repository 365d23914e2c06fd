/*
 * Counted stacks: each has a value, and nothing says when it happened. They are what a source gives
 * when its input has no events. All zeroes is an empty profile.
 */
#pragma once

#include "base/intern.h"

struct profile {
	struct interner frames; /* names */
	struct interner stacks; /* arrays of frame ids, in the order of a folded line */
	VEC(double) values;     /* by stack id; stack 0 is the empty one, and has none */
	double total;
};

struct profile_line {
	const uint32_t *frames;
	size_t count;
	double value;
};

/* Equal stacks add up. An empty stack or a zero value adds nothing. */
void profile_add(struct profile *profile, const uint32_t *frames, size_t count, double value);
/* The same for frames joined by ';'. */
void profile_add_text(struct profile *profile, const char *text, size_t size, double value);
void profile_deinit(struct profile *profile);

static inline uint32_t profile_line_count(const struct profile *profile)
{
	return interner_count(&profile->stacks) - 1;
}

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
