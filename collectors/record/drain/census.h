/* Runs the BPF task iterator, and reads the user stacks of the sleeping threads that it finds. */
#pragma once

#include "base/error.h"
#include "collectors/record/handoff/messages.h"

/* Calls `found` for each thread that the iterator reports. */
int census_take(int link_fd, void (*found)(void *context, const struct record_census *census),
		void *context, struct error *err);

/* The caller destroys the result. */
struct sleeper *census_read_sleeper(const struct record_census *census);
