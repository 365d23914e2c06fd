/* The folder of saves: FOLDER/STAMP.data and FOLDER/STAMP.txt, where STAMP is a time in UTC. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct saves {
	const char *folder;
	uint64_t most_bytes;
};

/* "FOLDER/20261231T034500.123Z", for a reading of CLOCK_MONOTONIC. The caller frees it. */
char *saves_stem(const struct saves *saves, uint64_t time_ns);

/*
 * Writes both files or neither, the capture last. First it removes the oldest saves, as far as
 * `most_bytes` asks. It never takes the last of a disk's room, which the target may need.
 */
int saves_add(const struct saves *saves, const char *stem, int capture_fd, const struct buf *text,
	      struct error *err);
