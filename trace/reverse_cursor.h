/* Reads a timeline from its end to its start, in pieces that each show one activity. */
#pragma once

#include "trace/trace.h"

struct rewind {
	const struct thread *thread;
	uint64_t time_ns;      /* all from here on has been read */
	size_t spans, samples; /* how many may still hold time before that */
};

struct piece {
	const struct span *span; /* NULL outside the timeline */
	uint32_t sampled_stack;  /* if running */
	uint64_t start_ns;       /* it ends at the reader's time */
};

static inline struct rewind rewind_from(const struct thread *thread, uint64_t time_ns)
{
	return (struct rewind){ thread, time_ns, thread->spans.count, thread->samples.count };
}

static inline void rewind_find_sample(struct rewind *reader, struct piece *piece)
{
	const struct sample *samples = reader->thread->samples.items;
	size_t span = reader->spans - 1, left = reader->samples;
	while (left && samples[left - 1].span > span)
		left--;
	while (left > 1 && samples[left - 2].span == span &&
	       samples[left - 2].time_ns >= reader->time_ns)
		left--;
	reader->samples = left;
	if (left && samples[left - 1].span == span)
		piece->sampled_stack = samples[left - 1].stack;
	if (left > 1 && samples[left - 2].span == span)
		piece->start_ns = samples[left - 2].time_ns;
}

/*
 * The piece that ends at the reader's time, which must be later than `limit_ns`, from no earlier
 * than that. To move on, lower `time_ns`: to the piece's start, or to skip.
 */
static inline struct piece rewind_peek(struct rewind *reader, uint64_t limit_ns)
{
	const struct thread *thread = reader->thread;
	while (reader->spans && thread->spans.items[reader->spans - 1].start_ns >= reader->time_ns)
		reader->spans--;
	struct piece piece = { 0 };
	if (reader->spans && reader->time_ns > thread->end_ns) {
		piece.start_ns = thread->end_ns;
	} else if (reader->spans) {
		piece.span = &thread->spans.items[reader->spans - 1];
		piece.start_ns = piece.span->start_ns;
		if (reader->samples)
			rewind_find_sample(reader, &piece);
	}
	if (piece.start_ns < limit_ns)
		piece.start_ns = limit_ns;
	return piece;
}
