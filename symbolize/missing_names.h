/*
 * Works out which files lack names and how much time was spent in their frames, and tells the user
 * how to get the names.
 */
#pragma once

#include "base/buf.h"
#include "symbolize/symbolizer.h"

struct missing_names;

struct missing_names *missing_names_create(void);
void missing_names_destroy(struct missing_names *missing);

/* Takes every record of a capture, in order. */
void missing_names_add(struct missing_names *missing, const struct capture_record *record);

/* Appends a few lines, each ended by a NUL. It appends nothing if every frame has a name. */
void missing_names_describe(struct missing_names *missing, struct symbolizer *symbolizer,
			    struct buf *lines);
/* Says the gist of that in one line, or adds nothing. */
void missing_names_sum_up(struct missing_names *missing, struct symbolizer *symbolizer,
			  struct buf *line);
