/* Reads a timeline from its end to its start, in pieces that each show one activity. */
#pragma once

#include "trace/trace.h"

struct reverse_cursor {
	const struct thread *thread;
	uint64_t time_ns;      /* all from here on has been read */
	size_t spans, samples; /* how many may still hold time before that */
};

struct piece {
	const struct span *span; /* NULL outside the timeline */
	uint32_t sampled_stack;  /* if running */
	uint64_t start_ns;       /* it ends at the cursor's time */
};

static inline struct reverse_cursor reverse_cursor_from(const struct thread *thread,
							uint64_t time_ns)
{
	return (struct reverse_cursor){ thread, time_ns, thread->spans.count,
					thread->samples.count };
}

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
 * The piece that ends at the cursor's time, which must be later than `limit_ns`, from no earlier
 * than that. To move on, lower `time_ns`: to the piece's start, or to skip.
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
		if (cursor->samples)
			reverse_cursor_find_sample(cursor, &piece);
	}
	if (piece.start_ns < limit_ns)
		piece.start_ns = limit_ns;
	return piece;
}

/* The former names, until their users have moved. */
#define rewind reverse_cursor
#define rewind_from reverse_cursor_from
#define rewind_peek reverse_cursor_peek
