#include <stdbool.h>

#include "base/alloc.h"
#include "base/heap.h"
#include "tests/unit/test.h"

TEST(a_heap_always_gives_its_least_key_with_that_keys_value)
{
	CLEANUP(heap_deinit) struct heap heap = { 0 };
	uint64_t copies[50] = { 0 }, seed = 1; /* how often each key is in the heap */
	for (int step = 0; step < 20000; step++) {
		uint64_t least = 0, key = test_random(&seed, ARRAY_SIZE(copies));
		while (least < ARRAY_SIZE(copies) && !copies[least])
			least++;
		const struct heap_entry *first = heap_first(&heap);
		EXPECT_NUMBER(first ? first->key : ARRAY_SIZE(copies), least);
		EXPECT_NUMBER(first ? ~first->value : ARRAY_SIZE(copies), least);

		struct heap_entry entry = { .key = key, .value = ~key };
		bool adds = !first || test_random(&seed, 3),
		     removes = first && test_random(&seed, 3);
		if (adds && removes)
			heap_replace_first(&heap, entry);
		else if (adds)
			heap_push(&heap, entry);
		else if (removes)
			heap_remove_first(&heap);
		copies[key] += adds;
		if (removes)
			copies[least]--;
	}
}
