#include "trace/profile.h"

void profile_add(struct profile *profile, const uint32_t *frames, size_t count, double value)
{
	if (!count || value == 0)
		return;
	uint32_t stack = intern(&profile->stacks, frames, count * sizeof(*frames));
	*vec_slot(&profile->values, stack) += value;
	profile->total += value;
}

void profile_add_or_count_stackless(struct profile *profile, const uint32_t *frames, size_t count,
				    double value)
{
	if (count)
		profile_add(profile, frames, count, value);
	else
		profile_add(profile, &(uint32_t){ intern_string(&profile->frames, FRAME_NO_STACK) },
			    1, value);
}

void profile_add_text(struct profile *profile, const char *text, size_t size, double value)
{
	VEC(uint32_t) frames = { 0 };
	for (size_t at = 0; at < size;) {
		const char *stop = memchr(text + at, ';', size - at);
		size_t length = stop ? (size_t)(stop - text) - at : size - at;
		if (length)
			vec_push(&frames, intern(&profile->frames, text + at, length));
		at += length + 1;
	}
	profile_add_or_count_stackless(profile, frames.items, frames.count, value);
	vec_deinit(&frames);
}

void profile_add_line_text(struct buf *out, const struct profile *profile, struct profile_line line)
{
	for (size_t i = 0; i < line.count; i++) {
		buf_add_string(out, i ? ";" : "");
		buf_add_string(out, profile_frame(profile, line.frames[i]));
	}
}

void profile_forget_lines(struct profile *profile)
{
	interner_deinit(&profile->stacks);
	vec_deinit(&profile->values);
	profile->total = 0;
}

void profile_deinit(struct profile *profile)
{
	interner_deinit(&profile->frames);
	profile_forget_lines(profile);
}
