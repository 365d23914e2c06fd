/*
 * A census lists the threads that exist now, by running a BPF iterator over all tasks. It is how
 * the recorder learns of threads that have had no event yet, such as those that were asleep at the
 * start.
 */
#pragma once

#include "base/error.h"
#include "collectors/record/handoff/messages.h"

/* Calls `found` for each thread that the iterator reports. */
int census_take(int link_fd, void (*found)(void *context, const struct record_census *census),
		void *context, struct error *err);

/* Adds the user stack and any mutex's owner, from the thread's memory. The caller destroys it. */
struct sleeper *census_read_sleeper(const struct record_census *census);
