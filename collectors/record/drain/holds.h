/*
 * Gives numbers to the holds that threads wait for, and keeps those whose holders have yet to be
 * searched for. bpf/record/holds.bpf.h says what a hold is.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "bpf/record/record.h"

/* All zeroes is an empty one. */
struct holds {
	struct map numbers; /* by key. Clear it now and then, since holds change hands. */
	uint32_t last_number;
	VEC(struct record_hold) unsearched;
};

static inline void holds_deinit(struct holds *holds)
{
	map_deinit(&holds->numbers);
	vec_deinit(&holds->unsearched);
}

/* Returns 0 for a hold that has no key, or if too many wait for a search. */
static inline uint32_t holds_number(struct holds *holds, struct record_hold hold)
{
	uint32_t known = map_get(&holds->numbers, hold.key);
	if (known || !hold.key || holds->unsearched.count >= RECORD_MAX_WANTED / 2)
		return known;
	hold.number = map_slot(&holds->numbers, hold.key)->value = ++holds->last_number;
	vec_push(&holds->unsearched, hold);
	return hold.number;
}
