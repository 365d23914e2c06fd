/*
 * Writes the capture's processes. A process gets its id as soon as one of its threads is seen. The
 * inspector is then asked about it, and the record is restated when the answer comes.
 */
#pragma once

#include "base/map.h"
#include "bpf/record/record.h"
#include "collectors/record/identify/inspector.h"
#include "collectors/record/translate/catalog.h"

struct known_process {
	uint32_t id, pid;
	uint32_t parent, parent_pid;
	uint64_t start_stack; /* or 0 if it is not known */
	uint64_t leader;      /* the key of its first thread, or 0 if that has not been seen */
	uint32_t threads;
	bool is_watched; /* the inspector knows that it is traced */
	bool has_run;    /* since its title was last written */
	uint32_t title;
};

/* Set the first two members; the rest starts as zeroes. With no inspector, nothing is written. */
struct identities {
	struct catalog *catalog;
	struct inspector *inspector;
	struct map by_pid; /* the latest process with each pid */
	uint32_t last_id;
};

/* Every thread must have left. */
void identities_deinit(struct identities *identities);

/*
 * Returns the process that a thread is now in, or NULL. `previous` is what it last returned for it.
 */
struct known_process *identities_join(struct identities *identities,
				      const struct record_thread *thread,
				      struct known_process *previous);
/* Takes NULL too. */
void identities_leave(struct identities *identities, struct known_process *process);
/* Forgets the processes that are known only as parents, since nothing tells of their ends. */
void identities_remove_parents(struct identities *identities);

void identities_on_arguments(struct identities *identities, struct known_process *process,
			     const struct record_arguments *arguments);
/* Writes what the inspector has found. With `is_last`, it first waits a little for the rest. */
void identities_collect(struct identities *identities, bool is_last);
