/* Adds up off-CPU time by thread, stack and waker, from the records of a recording as they come. */
#pragma once

#include <stddef.h>

#include "capture/records.h"

struct sums;

struct sums_rules {
	bool until_wake; /* count sleeps up to their wake, and not preemptions */
	bool by_waker;
	bool by_id; /* keep threads of one name apart */
	uint64_t min_ns, max_ns;
	const char *states; /* the ps letters that count, or NULL for all */
};

/* One side of a wait. The name is a string of the recording. */
struct sums_party {
	uint32_t pid, tid, name;
	struct capture_stacks stacks;
};

enum sums_ending {
	SUMS_WOKEN,
	SUMS_WOKEN_BY_INTERRUPT,
	SUMS_PREEMPTED,
	SUMS_WAKER_UNKNOWN,
	SUMS_NOT_WOKEN,
};

/* Without by_waker, all but the sleeper is zero. */
struct sums_row {
	struct sums_party sleeper, waker;
	enum sums_ending ending;
};

struct sums *sums_create(const struct sums_rules *rules);
void sums_destroy(struct sums *sums);

void sums_add(struct sums *sums, const struct capture_record *record);

/*
 * Counts the waits that are open at `time_ns` up to then, if they are sure to count. With `last`
 * they are judged as they stand.
 */
void sums_cut(struct sums *sums, uint64_t time_ns, bool last);

size_t sums_row_count(const struct sums *sums);
const struct sums_row *sums_row(const struct sums *sums, size_t index, uint64_t *ns);
void sums_clear_rows(struct sums *sums);

/* Roughly, in bytes. */
size_t sums_memory(const struct sums *sums);
