#include "collectors/record/handoff/address_space.h"

#include "base/alloc.h"
#include "bpf/record/record.h"

struct address_space *address_space_create(void)
{
	struct address_space *space = xcalloc(1, sizeof(*space));
	space->references = 1;
	return space;
}

struct address_space *address_space_share(struct address_space *space)
{
	space->references++;
	return space;
}

void address_space_release(struct address_space *space)
{
	if (!space || --space->references)
		return;
	vec_foreach (mapping, &space->mappings)
		mapping->file->mappings--;
	vec_deinit(&space->mappings);
	free(space);
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	size_t low = 0, high = space->mappings.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct mapping *mapping = &space->mappings.items[middle];
		if (address < mapping->start)
			high = middle;
		else if (address >= mapping->end)
			low = middle + 1;
		else
			return mapping;
	}
	return NULL;
}

/* Whether both put each byte of the same file at the same address. */
static bool are_aligned(const struct mapping *a, const struct mapping *b)
{
	return a->file == b->file && a->start - a->offset == b->start - b->offset;
}

/* Appends the part of `mapping` from `start` to `end`, if there is one. */
static void append(struct address_space *space, const struct mapping *mapping, uint64_t start,
		   uint64_t end)
{
	struct mapping part = *mapping;
	part.start = start > mapping->start ? start : mapping->start;
	part.end = end < mapping->end ? end : mapping->end;
	part.offset += part.start - mapping->start;
	if (part.start >= part.end)
		return;
	struct mapping *last = space->mappings.count ? vec_last(&space->mappings) : NULL;
	if (last && last->end == part.start && are_aligned(last, &part)) {
		last->end = part.end;
		return;
	}
	part.file->mappings++;
	vec_push(&space->mappings, part);
}

bool address_space_map(struct address_space **space, const struct mapping *mapping)
{
	const struct mapping *present = address_space_find(*space, mapping->start);
	if (present && present->end >= mapping->end && are_aligned(present, mapping))
		return false;

	struct address_space *next = address_space_create();
	vec_reserve(&next->mappings, (*space)->mappings.count + 2);
	vec_foreach (old, &(*space)->mappings)
		append(next, old, 0, mapping->start);
	append(next, mapping, 0, UINT64_MAX);
	vec_foreach (old, &(*space)->mappings)
		append(next, old, mapping->end, UINT64_MAX);
	vec_foreach (part, &next->mappings) {
		next->layout = record_mix(record_mix(next->layout, part->start), part->end);
		next->layout =
			record_mix(record_mix(next->layout, part->offset), part->file->serial);
	}
	address_space_release(*space);
	*space = next;
	return true;
}
