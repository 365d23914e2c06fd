#include "collapse/perf/frame_table.h"

#include "base/alloc.h"
#include "collapse/perf/frame.h"

enum {
	FRAME_PARTS = 5,
	CACHE_SIZE_LIMIT = 16 << 20,
};

/* A frame in the table: this, then the text of each part. */
struct stored_frame {
	uint32_t sizes[FRAME_PARTS];
	uint32_t kernel_address;
};

#define PARTS_OF(frame)                                                                            \
	{                                                                                          \
		&(frame)->symbol, &(frame)->module, &(frame)->address, &(frame)->offset,           \
			&(frame)->source                                                           \
	}

void frame_table_init(struct frame_table *table, struct frame_detail detail)
{
	*table = (struct frame_table){ .detail = detail };
	pthread_mutex_init(&table->lock, NULL);
}

void frame_table_deinit(struct frame_table *table)
{
	interner_deinit(&table->frames);
	pthread_mutex_destroy(&table->lock);
}

struct perf_frame frame_table_get(struct frame_table *table, uint32_t id)
{
	pthread_mutex_lock(&table->lock);
	const struct stored_frame *stored = interned_data(&table->frames, id);
	pthread_mutex_unlock(&table->lock);

	struct perf_frame frame = { .kernel_address = stored->kernel_address };
	struct slice *parts[] = PARTS_OF(&frame);
	const char *text = (const char *)(stored + 1);
	for (size_t i = 0; i < FRAME_PARTS; text += stored->sizes[i++])
		*parts[i] = (struct slice){ text, text + stored->sizes[i] };
	return frame;
}

static uint32_t table_add(struct frame_table *table, const struct perf_frame *frame,
			  struct buf *scratch)
{
	struct stored_frame stored = { .kernel_address = frame->kernel_address };
	const struct slice *parts[] = PARTS_OF(frame);
	for (size_t i = 0; i < FRAME_PARTS; i++)
		stored.sizes[i] = slice_size(*parts[i]);
	scratch->size = 0;
	buf_add(scratch, &stored, sizeof(stored));
	for (size_t i = 0; i < FRAME_PARTS; i++)
		buf_add(scratch, parts[i]->start, stored.sizes[i]);

	pthread_mutex_lock(&table->lock);
	uint32_t id = intern(&table->frames, scratch->data, scratch->size);
	pthread_mutex_unlock(&table->lock);
	return id;
}

void frame_cache_deinit(struct frame_cache *cache)
{
	map_deinit(&cache->offsets);
	buf_deinit(&cache->entries);
	buf_deinit(&cache->scratch);
}

/* The text before and after the digits of a frame's offset. */
struct key {
	struct slice head, tail;
	bool kernel_address;
};

/* A key in the cache: this, then the head and the tail. */
struct entry {
	uint64_t shape;
	uint32_t id, unused;
};

static inline uint64_t key_shape(struct key key)
{
	return (uint64_t)slice_size(key.head) << 32 | slice_size(key.tail) << 1 |
	       key.kernel_address;
}

/* Cuts out the digits of the first "+0x1f" that could end a symbol. */
static inline struct key key_without_offset(struct slice text)
{
	for (const char *block = text.start; block < text.end; block += 64) {
		for (uint64_t bits = find64(block, '+'); bits; bits &= bits - 1) {
			const char *digits = block + __builtin_ctzll(bits) + strlen("+0x");
			if (digits >= text.end)
				break;
			const char *after = digits + __builtin_ctzll(~find_hex16(digits));
			if (memcmp(digits - 2, "0x", 2) == 0 && after > digits &&
			    (memcmp(after, " (", 2) == 0 || after == text.end))
				return (struct key){ .head = { text.start, digits },
						     .tail = { after, text.end } };
		}
	}
	return (struct key){ .head = text, .tail = { text.end, text.end } };
}

/* Works in steps of 32 bytes, the last one masked, so that most texts take no turn of the loop. */
static inline uint64_t hash_text(uint64_t hash, struct slice text)
{
	static const uint64_t ones_then_zeroes[8] = { -1, -1, -1, -1 };
	const char *at = text.start;
	for (; text.end - at > 32; at += 32)
		hash = mix64(load64(at) ^ hash, load64(at + 8)) +
		       mix64(load64(at + 16), ~load64(at + 24));
	const char *mask = (const char *)ones_then_zeroes + 32 - (text.end - at);
	return mix64((load64(at) & load64(mask)) ^ hash, load64(at + 8) & load64(mask + 8)) +
	       mix64(load64(at + 16) & load64(mask + 16), ~(load64(at + 24) & load64(mask + 24)));
}

static inline bool same_text(const char *stored, struct slice text)
{
	size_t size = slice_size(text);
	if (size >= 64)
		return memcmp(stored, text.start, size) == 0;
	return !(~same64(stored, text.start) & ((UINT64_C(1) << size) - 1));
}

static inline uint32_t cache_find(const struct frame_cache *cache, struct key key, uint64_t hash)
{
	const struct map_entry *slot = map_find(&cache->offsets, hash);
	if (!slot)
		return 0;
	struct entry entry;
	const char *stored = cache->entries.data + slot->value;
	memcpy(&entry, stored, sizeof(entry));
	stored += sizeof(entry);
	bool same = entry.shape == key_shape(key) && same_text(stored, key.head) &&
		    same_text(stored + slice_size(key.head), key.tail);
	return same ? entry.id : 0;
}

static void cache_add(struct frame_cache *cache, struct key key, uint64_t hash, uint32_t id)
{
	if (cache->entries.size > CACHE_SIZE_LIMIT) {
		map_clear(&cache->offsets);
		cache->entries.size = 0;
	}
	map_slot(&cache->offsets, hash)->value = cache->entries.size;
	buf_add(&cache->entries, &(struct entry){ .shape = key_shape(key), .id = id },
		sizeof(struct entry));
	buf_add(&cache->entries, key.head.start, slice_size(key.head));
	buf_add(&cache->entries, key.tail.start, slice_size(key.tail));
	memset(buf_reserve(&cache->entries, SIMD_SLACK), 0, SIMD_SLACK);
}

static __attribute__((noinline)) uint32_t parse_and_add(struct frame_cache *cache,
							struct slice line, struct slice source,
							struct key key, uint64_t hash)
{
	struct frame_detail detail = cache->table->detail;
	const char *address_end = frame_skip_any_address(line);
	struct perf_frame frame = { .kernel_address = key.kernel_address };
	frame_parse((struct slice){ address_end, line.end }, &frame);
	/* The key stands for this frame only if what it leaves out does not matter. */
	bool fits = key.head.end == key.tail.start || key.tail.start == frame.offset.end;

	if (detail.addresses || (detail.unknown_addresses && slice_empty(frame.symbol))) {
		frame.address = slice_trim_start((struct slice){ line.start, address_end });
		fits = key.head.start < address_end;
	}
	if (!detail.addresses)
		frame.offset.end = frame.offset.start;
	if (detail.sources) {
		frame.source = slice_trim(source);
		slice_take_last(&frame.source, " (inlined)");
	}
	uint32_t id = table_add(cache->table, &frame, &cache->scratch);
	if (fits)
		cache_add(cache, key, hash, id);
	return id;
}

uint32_t frame_cache_id(struct frame_cache *cache, struct slice line, struct slice source)
{
	const char *address_end = frame_skip_address(line);
	if (!address_end)
		return 0;
	struct frame_detail detail = cache->table->detail;
	struct slice text = { address_end, line.end };
	struct key key;
	if (detail.addresses || detail.sources ||
	    (detail.unknown_addresses && slice_starts(text, " [unknown]"))) {
		const char *end = slice_empty(source) ? line.end : source.end;
		key = (struct key){ .head = { line.start, end }, .tail = { end, end } };
	} else {
		key = key_without_offset(text);
	}
	key.kernel_address = frame_has_kernel_address(line, address_end);
	uint64_t hash = (hash_text(0, key.head) ^ hash_text(key_shape(key), key.tail)) >> 1;
	return cache_find(cache, key, hash) ?: parse_and_add(cache, line, source, key, hash);
}
