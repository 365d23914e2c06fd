/* Which end of a connection a process is: the one that serves, or the one that asks. */
#pragma once

#include "base/map.h"
#include "explain/analysis/sleeps.h"

enum side {
	SIDE_UNKNOWN,
	SIDE_SERVER,
	SIDE_CLIENT,
	SIDE_BOTH = SIDE_SERVER | SIDE_CLIENT,
};

/* Set `trace`; the rest starts as zeroes. */
struct sides {
	const struct trace *trace;
	struct map of_process;
	VEC(uint8_t) of_object;
};

void sides_find(struct sides *sides, struct places *places);
void sides_deinit(struct sides *sides);

static inline enum side side_of_process(const struct sides *sides, const struct thread *thread)
{
	return map_get(&sides->of_process, thread_process(thread));
}

static inline enum side side_of_object(const struct sides *sides, uint32_t object)
{
	return sides->of_object.items[object];
}
