/*
 * Adds up off-CPU time by thread, stack and waker, from the records of a recording as they come.
 * Its memory follows the living threads and the distinct rows, however long the recording is.
 *
 * Sleeps follow trace/sleep_rules.h, so the sums are those of a trace of the same events, with
 * three differences. A wait begins at a switch-out, as in bcc, so a new thread's first wait for a
 * CPU is left out. A sleep and the wait for a CPU after it go to one row, and so an early wake
 * names a waker here, where a trace shows only the wait for a CPU. And time that a cut has counted
 * is printed at once, so it stays counted even if events turn out to have been lost later in that
 * wait.
 */
#pragma once

#include <stddef.h>

#include "capture/records.h"

struct sums;

struct sums_rules {
	bool until_wake; /* count only sleeps, and no waits for a CPU */
	bool by_waker;
	bool by_id; /* keep threads of one name apart */
	uint64_t min_ns, max_ns;
	const char *states; /* the ps letters that count, or NULL for all */
};

/* The sleeper or the waker of a wait. Its name is the id of one of the recording's strings. */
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

/* What the sums are kept by. Without `by_waker`, all but the sleeper is zero. */
struct sums_row {
	struct sums_party sleeper, waker;
	enum sums_ending ending;
};

struct sums *sums_create(const struct sums_rules *rules);
void sums_destroy(struct sums *sums);

/* Takes every record of the recording, in order. */
void sums_add(struct sums *sums, const struct capture_record *record);

/*
 * Counts each open wait up to `time_ns`, if it is already sure which row it goes to. With `last`,
 * the recording is over, and every open wait is counted as it stands.
 */
void sums_cut(struct sums *sums, uint64_t time_ns, bool last);

size_t sums_row_count(const struct sums *sums);
const struct sums_row *sums_row(const struct sums *sums, size_t index, uint64_t *ns);
void sums_clear_rows(struct sums *sums);

/* Roughly how many bytes it holds. */
size_t sums_memory(const struct sums *sums);
