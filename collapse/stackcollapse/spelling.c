#include "collapse/stackcollapse/spelling.h"

#include "base/alloc.h"
#include "sources/perf/parse/simd.h"

enum {
	COPY_STEP = 64,
	PREFETCH_DISTANCE = 8,
};

void spelling_deinit(struct spelling *spelling)
{
	buf_deinit(&spelling->text);
	free(spelling->starts);
	free(spelling->ranks);
}

static void fetch_text(const void *context, struct radix_item *items, size_t count, size_t depth)
{
	(void)context;
	size_t skipped = depth * sizeof(uint64_t);
	for (struct radix_item *item = items; item < items + count; item++) {
		item->word = 0;
		if (item->size <= skipped)
			continue;
		item->word = __builtin_bswap64(load64((const char *)item->key + skipped));
		if (item->size - skipped < sizeof(uint64_t))
			item->word &= ~(UINT64_MAX >> 8 * (item->size - skipped));
	}
}

void spelling_init(struct spelling *spelling, const struct interner *labels)
{
	size_t count = interner_count(labels);
	*spelling = (struct spelling){ .starts = xcalloc(count + 1, sizeof(uint32_t)),
				       .ranks = xcalloc(2 * count, sizeof(uint32_t)),
				       .rank_bits = 64 - __builtin_clzll(2 * count) };
	for (size_t label = 0; label < count; label++) {
		buf_add(&spelling->text, interned_data(labels, label),
			interned_size(labels, label));
		buf_add_char(&spelling->text, ';');
		if (spelling->text.size > UINT32_MAX)
			out_of_memory();
		spelling->starts[label + 1] = spelling->text.size;
	}
	memset(buf_reserve(&spelling->text, COPY_STEP), 0, COPY_STEP);

	AUTO_FREE struct radix_item *forms = xcalloc(2 * count, sizeof(*forms));
	for (size_t form = 0; form < 2 * count; form++) {
		const uint32_t *start = &spelling->starts[form / 2];
		forms[form] = (struct radix_item){ .key = spelling->text.data + start[0],
						   .size = start[1] - start[0] - form % 2,
						   .id = form };
	}
	radix_sort(forms, 2 * count, fetch_text, NULL);
	for (size_t i = 0; i < 2 * count; i++)
		spelling->ranks[forms[i].id] = i + 1;
}

void spelling_fetch(const void *context, struct radix_item *items, size_t count, size_t depth)
{
	const struct spelling *spelling = context;
	size_t per_word = 64 / spelling->rank_bits, first = depth * per_word;
	for (struct radix_item *item = items; item < items + count; item++) {
		if (item + PREFETCH_DISTANCE < items + count)
			__builtin_prefetch(item[PREFETCH_DISTANCE].key);
		const uint32_t *labels = item->key;
		uint64_t word = 0;
		for (size_t i = first; i < first + per_word; i++) {
			word <<= spelling->rank_bits;
			if (i < item->size)
				word |= spelling->ranks[2 * (size_t)labels[i] +
							(i + 1 == item->size)];
		}
		item->word = word;
	}
}

void spelling_add_line(struct buf *out, const struct spelling *spelling, const uint32_t *labels,
		       size_t count, uint64_t value)
{
	size_t size = 0;
	for (size_t i = 0; i < count; i++)
		size += spelling->starts[labels[i] + 1] - spelling->starts[labels[i]];
	char *to = buf_reserve(out, size + COPY_STEP);
	for (size_t i = 0; i < count; i++) {
		const uint32_t *start = &spelling->starts[labels[i]];
		const char *from = spelling->text.data + start[0];
		size_t label_size = start[1] - start[0];
		/* A copy of a fixed size needs no branch. The next label overwrites the excess. */
		memcpy(to, from, COPY_STEP);
		if (label_size > COPY_STEP)
			memcpy(to, from, label_size);
		to += label_size;
	}
	to[-1] = ' ';
	out->size += size;
	buf_add_decimal(out, value);
	buf_add_char(out, '\n');
}
