#include "base/alloc.h"
#include "collapse/stackcollapse/totals.h"
#include "tests/unit/test.h"

static int compare_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The labels begin with each other, and go on with bytes on both sides of ';'. */
TEST(lines_come_out_as_if_their_text_were_sorted)
{
	static const char *const labels[] = { "a", "a b",      "a:",        "a<",        "ab",
					      "",  "abcdefgh", "abcdefgh0", "abcdefghi", "\xc3" };
	CLEANUP(totals_deinit) struct totals totals = { 0 };
	CLEANUP(interner_deinit) struct interner texts = { 0 };
	CLEANUP(buf_deinit) struct buf text = { 0 };
	VEC(uint64_t) sums = { 0 };
	uint64_t seed = 1;
	for (uint64_t value = 1; value < 20000; value++) {
		uint32_t line[40];
		size_t shared = test_random(&seed, 2) * 30,
		       count = shared + 2 + test_random(&seed, 6);
		text.size = 0;
		for (size_t i = 0; i < count; i++) {
			const char *label =
				labels[i < shared ? 0 : test_random(&seed, ARRAY_SIZE(labels))];
			line[i] = intern_string(&totals.labels, label);
			buf_printf(&text, "%s%s", i ? ";" : "", label);
		}
		totals_add(&totals, line, count, value);
		*vec_slot(&sums, intern(&texts, text.data, text.size)) += value;
	}

	VEC(const char *) order = { 0 };
	for (uint32_t id = 1; id < interner_count(&texts); id++)
		vec_push(&order, interned_string(&texts, id));
	vec_sort(&order, compare_text);
	text.size = 0;
	vec_foreach (line, &order) {
		uint64_t value = *vec_slot(&sums, intern_string(&texts, *line)) / 1000;
		if (value)
			buf_printf(&text, "%s %llu\n", *line, (unsigned long long)value);
	}
	for (unsigned threads = 1; threads <= 4; threads += 3) {
		AUTO_FREE char *written = NULL;
		size_t size;
		FILE *out = open_memstream(&written, &size);
		totals_write(&totals, out, 1000, threads);
		fclose(out);
		CU_ASSERT(strcmp(written, buf_string(&text)) == 0);
	}
	vec_deinit(&order);
	vec_deinit(&sums);
}
