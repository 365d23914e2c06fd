/*
 * Works out which thread holds what a sleep waits for. There are three kinds of evidence: a holder
 * that the recorder looked up, the owner in a mutex's word, and the only child of a process that
 * waits for its children.
 */
#pragma once

#include "trace/joins/joiner.h"

struct found_holder {
	uint32_t thread; /* or 0 */
	/* If only its process is known and that has several threads, `thread` is just the first. */
	bool is_exact;
};

struct holder_finder;

/* Call it once retries have been joined. The joiner must outlive it. */
struct holder_finder *holder_finder_create(struct joiner *joiner);
void holder_finder_destroy(struct holder_finder *finder);

/* `id` is the sleeper's. `hold` is the number of what the sleep was found to wait for, or 0. */
struct found_holder holder_finder_find(struct holder_finder *finder, uint32_t id,
				       const struct span *sleep, uint32_t hold);
