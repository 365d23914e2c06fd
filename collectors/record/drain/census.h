/*
 * A census lists the threads that exist now, by running a BPF iterator over all tasks. It is how
 * the recorder learns of threads that have had no event yet, such as those that were asleep at the
 * start.
 */
#pragma once

#include "base/error.h"
#include "collectors/record/drain/interpreters.h"
#include "collectors/record/handoff/messages.h"
#include "collectors/record/probes.h"

typedef void census_visitor(void *context, const void *item);

/* Runs any BPF iterator, and calls `found` for each item that it writes. */
int census_iterate(int link_fd, size_t item_size, census_visitor *found, void *context,
		   struct error *err);
/* The items are the struct record_census of each thread that the pass reports. */
int census_take(const struct probes *probes, enum record_pass pass, census_visitor *found,
		void *context, struct error *err);

/* If the thread polls one file, this reads which, so that later passes can say. */
void census_read_polled_file(const struct probes *probes, const struct record_census *census);
/* The owner of the mutex that the thread sleeps on, in the thread's pid namespace, or 0. */
uint32_t census_read_mutex_owner(const struct record_census *census);
/* Adds the user stacks and any lock's owner, from the thread's memory. The caller destroys it. */
struct sleeper *census_read_sleeper(const struct record_census *census,
				    struct interpreters *interpreters);
