/*
 * Reads a timeline from its end to its start, in pieces. A piece is a span, except that CPU samples
 * divide a running span into one piece for each sample.
 */
#pragma once

#include "trace/trace.h"

struct reverse_cursor {
	const struct thread *thread;
	uint64_t time_ns;      /* everything from this time on has been read */
	size_t spans, samples; /* how many of each may still lie before that time */
};

struct piece {
	const struct span *span; /* NULL for time outside the timeline */
	uint32_t sampled_stack;  /* of a running span: the sample's stack, or 0 if there is none */
	uint64_t start_ns;       /* the piece ends at the cursor's time */
};

static inline struct reverse_cursor reverse_cursor_from(const struct thread *thread,
							uint64_t time_ns)
{
	return (struct reverse_cursor){ thread, time_ns, thread->spans.count,
					thread->samples.count };
}

/* Narrows a piece that is a whole span to the sample that stands for the cursor's time. */
static inline void reverse_cursor_find_sample(struct reverse_cursor *cursor, struct piece *piece)
{
	const struct sample *samples = cursor->thread->samples.items;
	size_t span = cursor->spans - 1, left = cursor->samples;
	while (left && samples[left - 1].span > span)
		left--;
	while (left > 1 && samples[left - 2].span == span &&
	       samples[left - 2].time_ns >= cursor->time_ns)
		left--;
	cursor->samples = left;
	if (left && samples[left - 1].span == span)
		piece->sampled_stack = samples[left - 1].stack;
	if (left > 1 && samples[left - 2].span == span)
		piece->start_ns = samples[left - 2].time_ns;
}

/*
 * Returns the piece that ends at the cursor's time, cut so that it starts no earlier than
 * `limit_ns`. The cursor's time must be later than that. To move on, lower `time_ns` to the piece's
 * start, or further to skip some time.
 */
static inline struct piece reverse_cursor_peek(struct reverse_cursor *cursor, uint64_t limit_ns)
{
	const struct thread *thread = cursor->thread;
	while (cursor->spans && thread->spans.items[cursor->spans - 1].start_ns >= cursor->time_ns)
		cursor->spans--;
	struct piece piece = { 0 };
	if (cursor->spans && cursor->time_ns > thread->end_ns) {
		piece.start_ns = thread->end_ns;
	} else if (cursor->spans) {
		piece.span = &thread->spans.items[cursor->spans - 1];
		piece.start_ns = piece.span->start_ns;
		piece.sampled_stack = piece.span->other;
		if (cursor->samples)
			reverse_cursor_find_sample(cursor, &piece);
	}
	if (piece.start_ns < limit_ns)
		piece.start_ns = limit_ns;
	return piece;
}
