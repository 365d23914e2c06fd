/* A thread's registers and the bytes of its user stack, put together from pieces for unwinding. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "bpf/record/record.h"
#include "unwind/unwind.h"

/* All zeroes is an empty one. It can be begun again, and then reuses its memory. */
struct snapshot {
	struct record_user_state user;
	VEC(struct unwind_region) regions; /* Their `data` is not valid before snapshot_seal(). */
	struct buf bytes;
};

void snapshot_begin(struct snapshot *snapshot, const struct record_user_state *user);
void snapshot_add(struct snapshot *snapshot, uint64_t address, const void *bytes, size_t size);
/* After the last add, this sorts the regions and removes overlaps, as the unwinder requires. */
void snapshot_seal(struct snapshot *snapshot);
void snapshot_deinit(struct snapshot *snapshot);
