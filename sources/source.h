/*
 * A source reads one kind of input, and gives either events or counted stacks.
 *
 * To add one, make a folder here that defines a `struct source`, and give it a row in the table in
 * sources/load.c. Every verb that takes that kind of data can then read it, from a file or a pipe,
 * plain or compressed.
 */
#pragma once

#include "base/input.h"
#include "sources/load_options.h"
#include "trace/events.h"
#include "trace/profile.h"

/* Where a source puts an input that may hold either. `profile` is NULL if only events will do. */
struct either {
	struct events *events;
	struct profile *profile;
	char **note;
};

enum {
	READ_EVENTS,
	READ_STACKS,
};

struct source {
	/* Completes the sentence "FILE holds ...", which is said of counted stacks. */
	const char *holds;
	/*
	 * Peeks at the start of an input that is not empty, and uses none of it up. Returns 1 if
	 * the input is of this kind, 0 if it is not, or -1 if it cannot be read. The table's last
	 * source is never asked.
	 */
	int (*recognize)(struct input *input, struct error *err);

	/* A source of events has these two. It leaves its notes with events_note(). */
	enum events_origin origin;
	int (*read_events)(struct input *input, const struct load_options *options,
			   struct events *events, struct error *err);

	/*
	 * A source of counted stacks has this instead. It fills an empty profile, and may set *note
	 * to a sentence for the user, which the caller frees.
	 */
	int (*read_stacks)(struct input *input, const struct load_options *options,
			   struct profile *profile, char **note, struct error *err);

	/* Or it has `origin` and this, which returns READ_EVENTS, READ_STACKS or -1. */
	int (*read_either)(struct input *input, const struct load_options *options,
			   struct either either, struct error *err);
};
