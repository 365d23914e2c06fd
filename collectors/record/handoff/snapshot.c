#include "collectors/record/handoff/snapshot.h"

void snapshot_begin(struct snapshot *snapshot, const struct record_user_state *user)
{
	snapshot->user = *user;
	snapshot->regions.count = 0;
	snapshot->bytes.size = 0;
}

void snapshot_add(struct snapshot *snapshot, uint64_t address, const void *bytes, size_t size)
{
	struct unwind_region *last = snapshot->regions.count ? vec_last(&snapshot->regions) : NULL;
	if (last && last->address + last->size == address)
		last->size += size;
	else
		vec_push(&snapshot->regions, (struct unwind_region){ address, size, NULL });
	buf_add(&snapshot->bytes, bytes, size);
}

static int by_address(const void *a, const void *b)
{
	const struct unwind_region *first = a, *second = b;
	return COMPARE(first->address, second->address);
}

void snapshot_seal(struct snapshot *snapshot)
{
	const char *data = snapshot->bytes.data;
	vec_foreach (region, &snapshot->regions) {
		region->data = data;
		data += region->size;
	}
	/* A signal stack may lie anywhere, even inside the stack that it interrupted. */
	vec_sort(&snapshot->regions, by_address);
	uint64_t end = 0;
	size_t kept = 0;
	vec_foreach (region, &snapshot->regions) {
		uint64_t overlap = end > region->address ? end - region->address : 0;
		if (overlap >= region->size)
			continue;
		end = region->address + region->size;
		snapshot->regions.items[kept++] =
			(struct unwind_region){ region->address + overlap, region->size - overlap,
						(const char *)region->data + overlap };
	}
	snapshot->regions.count = kept;
}

void snapshot_deinit(struct snapshot *snapshot)
{
	vec_deinit(&snapshot->regions);
	buf_deinit(&snapshot->bytes);
}
