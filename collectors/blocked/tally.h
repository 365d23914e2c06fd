/* Adds up off-CPU time by thread, stack and waker, from the records of a recording as they come. */
#pragma once

#include <stddef.h>

#include "capture/records.h"

struct tally;

struct tally_rules {
	bool until_wake; /* count sleeps up to their wake, and not preemptions */
	bool by_waker;
	bool by_id; /* keep threads of one name apart */
	uint64_t min_ns, max_ns;
	const char *states; /* the ps letters that count, or NULL for all */
};

/* One side of a wait. The name is a string of the recording. */
struct tally_party {
	uint32_t pid, tid, name;
	struct capture_stacks stacks;
};

enum tally_ending {
	TALLY_WOKEN,
	TALLY_WOKEN_BY_INTERRUPT,
	TALLY_PREEMPTED,
	TALLY_WAKER_UNKNOWN,
	TALLY_NOT_WOKEN,
};

/* Without by_waker, all but the sleeper is zero. */
struct tally_row {
	struct tally_party sleeper, waker;
	enum tally_ending ending;
};

struct tally *tally_create(const struct tally_rules *rules);
void tally_destroy(struct tally *tally);

void tally_add(struct tally *tally, const struct capture_record *record);

/*
 * Counts the waits that are open at `time_ns` up to then, if they are sure to count. With `last`
 * they are judged as they stand.
 */
void tally_cut(struct tally *tally, uint64_t time_ns, bool last);

size_t tally_row_count(const struct tally *tally);
const struct tally_row *tally_row(const struct tally *tally, size_t index, uint64_t *ns);
void tally_clear_rows(struct tally *tally);

/* Roughly, in bytes. */
size_t tally_memory(const struct tally *tally);
