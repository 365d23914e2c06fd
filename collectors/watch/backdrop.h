/*
 * What is left of the records that a window has dropped: the definitions that later records may
 * refer to, and the state that each thread, goroutine and socket was left in.
 */
#pragma once

#include "base/map.h"
#include "collectors/watch/chunks.h"
#include "trace/sleep_rules.h"

/* A record that owns its texts and lists. */
struct kept_record {
	struct capture_record record;
	uint32_t renewals;        /* as its chunk had */
	bool has_unread;          /* a socket */
	struct kept_record *more; /* a frame's saved name, a process's title, or another holder */
};

struct kept_thread {
	struct capture_thread stated;
	struct sleep_state state;
	/* The rest is of its present wait. The last two have no thread if there is none. */
	struct capture_switch switch_out;
	struct capture_throttle throttle;
	struct capture_held_wait held_wait;
};

/* The kinds of id come first, as in enum field_kind. */
enum kept_kind {
	KEPT_SOCKET = FIELD_CGROUP + 1, /* by number */
	KEPT_HOLDER,                    /* by hold */
	KEPT_GOROUTINE,                 /* by process and number */
	KEPT_KINDS,
};

/* All zeroes is an empty one. */
struct backdrop {
	struct map records[KEPT_KINDS]; /* threads are not among them */
	struct map threads;
	/*
	 * By backdrop_alias(): how many connections a listener's queue was last seen to have; or
	 * not 0 for a socket that has had unread data, and no event, since the recording began.
	 */
	struct map waiting;
	uint32_t renewals; /* of the chunk that is being added */
};

static inline uint32_t backdrop_alias(uint32_t tag)
{
	return tag | CAPTURE_SOCKET_ALIAS;
}

/* Chunks must come in order. */
void backdrop_add(struct backdrop *backdrop, const struct chunk *chunk);
/*
 * Drops what was defined before the last of so many renewals, unless `used` has its key. That has a
 * map for each enum kept_kind.
 */
void backdrop_sweep(struct backdrop *backdrop, const struct map *used, uint32_t renewals);
void backdrop_deinit(struct backdrop *backdrop);

/* Copies a record of any type but CAPTURE_NAMES into one allocation, which the caller frees. */
struct kept_record *kept_record_create(const struct capture_record *record);
