#include "base/heap.h"

void heap_push(struct heap *heap, struct heap_entry entry)
{
	vec_push(&heap->entries, entry);
	struct heap_entry *entries = heap->entries.items;
	size_t at = heap->entries.count - 1;
	for (; at && entries[(at - 1) / 2].key > entry.key; at = (at - 1) / 2)
		entries[at] = entries[(at - 1) / 2];
	entries[at] = entry;
}

void heap_replace_first(struct heap *heap, struct heap_entry entry)
{
	struct heap_entry *entries = heap->entries.items;
	size_t count = heap->entries.count, at = 0;
	for (size_t child; (child = 2 * at + 2) < count; at = child) {
		child -= entries[child - 1].key <= entries[child].key;
		if (entries[child].key >= entry.key)
			break;
		entries[at] = entries[child];
	}
	/* One entry can have a single child. Leaving that case out keeps the loop quick. */
	if (2 * at + 2 == count && entries[count - 1].key < entry.key) {
		entries[at] = entries[count - 1];
		at = count - 1;
	}
	entries[at] = entry;
}

void heap_remove_first(struct heap *heap)
{
	heap_replace_first(heap, heap->entries.items[--heap->entries.count]);
}

void heap_deinit(struct heap *heap)
{
	vec_deinit(&heap->entries);
}
