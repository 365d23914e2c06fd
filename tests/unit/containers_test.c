#include <stdio.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/cursor.h"
#include "base/intern.h"
#include "base/map.h"
#include "tests/unit/test.h"

TEST(a_map_agrees_with_an_array_through_adds_and_removals)
{
	CLEANUP(map_deinit) struct map map = { 0 };
	uint64_t model[300] = { 0 }, seed = 1;
	for (int step = 1; step < 20000; step++) {
		uint64_t key = test_random(&seed, ARRAY_SIZE(model));
		EXPECT_NUMBER(map_get(&map, key << 32), model[key]);
		if (test_random(&seed, 2)) {
			map_slot(&map, key << 32)->value = model[key] = step;
		} else {
			EXPECT_NUMBER(map_remove(&map, key << 32), model[key] != 0);
			model[key] = 0;
		}
	}
	size_t seen = 0;
	map_foreach (entry, &map)
		seen += entry->value == model[entry->key >> 32];
	EXPECT_NUMBER(seen, map.count);
}

TEST(interned_strings_keep_their_ids_and_addresses)
{
	CLEANUP(interner_deinit) struct interner names = { 0 };
	EXPECT_NUMBER(intern_string(&names, ""), 0);
	const char *first = interned_string(&names, intern_string(&names, "1"));
	for (int round = 0; round < 2; round++) {
		for (uint32_t i = 1; i < 5000; i++) {
			char text[16];
			snprintf(text, sizeof(text), "%u", i);
			EXPECT_NUMBER(intern_string(&names, text), i);
		}
	}
	CU_ASSERT_PTR_EQUAL(interned_string(&names, 1), first);
	EXPECT_TEXT(interned_string(&names, 4321), "4321");
	uint32_t id;
	CU_ASSERT_FALSE(intern_find(&names, "x", 1, &id));
}

TEST(varints_round_trip_and_a_cut_one_fails)
{
	CLEANUP(buf_deinit) struct buf buf = { 0 };
	buf_add_varint(&buf, 127);
	buf_add_varint(&buf, UINT64_MAX);
	struct cursor whole = cursor_over(buf.data, buf.size);
	EXPECT_NUMBER(cursor_varint(&whole), 127);
	EXPECT_NUMBER(cursor_varint(&whole), UINT64_MAX);
	CU_ASSERT_FALSE(whole.failed);

	struct cursor cut = cursor_over(buf.data + 1, buf.size - 2);
	EXPECT_NUMBER(cursor_varint(&cut), 0);
	CU_ASSERT_TRUE(cut.failed);
}
