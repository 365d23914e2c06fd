#include "sources/perf/parse/frame_cache.h"

#include "sources/perf/parse/frame.h"

enum {
	CACHE_SIZE_LIMIT = 16 << 20,
	SHARED_HASH_LIMIT = 16,
	GROUP_SIZE = 32, /* lines that are looked up together, so that their cache misses overlap */
};

void frame_cache_deinit(struct frame_cache *cache)
{
	map_deinit(&cache->offsets);
	buf_deinit(&cache->entries);
	map_deinit(&cache->tail_offsets);
	buf_deinit(&cache->tails);
	buf_deinit(&cache->scratch);
}

/*
 * What a frame is known by: its text, with the digits of its offset left out. The head is what
 * comes before those digits, and the tail is what follows them:
 *
 *     7f01c2 read+0x1f (/lib/libc.so.6)    has the head " read+0x" and the tail " (/lib/libc.so.6)"
 */
struct key {
	const char *head, *tail;
	uint64_t shape; /* both sizes, and whether the address is the kernel's */
	uint64_t hash;
};

/*
 * A key is stored as this struct followed by its head. A tail is mostly the path of a module, so
 * tails are stored apart, and shared.
 */
struct entry {
	uint64_t shape;
	uint32_t id, tail_offset;
};

static inline struct slice key_head(const struct key *key)
{
	return (struct slice){ key->head, key->head + (key->shape >> 32) };
}

static inline struct slice key_tail(const struct key *key)
{
	return (struct slice){ key->tail, key->tail + ((uint32_t)key->shape >> 1) };
}

/*
 * Returns the digits of the first "+0x1f" that could end a symbol. If there is none, it returns an
 * empty slice at the end of `text`.
 */
static inline struct slice find_offset(struct slice text)
{
	for (const char *block = text.start; block < text.end; block += 64) {
		for (uint64_t bits = find64(block, '+'); bits; bits &= bits - 1) {
			const char *digits = block + __builtin_ctzll(bits) + strlen("+0x");
			if (digits >= text.end)
				break;
			const char *after = digits + __builtin_ctzll(~find_hex16(digits));
			if (memcmp(digits - 2, "0x", 2) == 0 && after > digits &&
			    (memcmp(after, " (", 2) == 0 || after == text.end))
				return (struct slice){ digits, after };
		}
	}
	return (struct slice){ text.end, text.end };
}

/*
 * Hashes 32 bytes at a time, and masks off what the last step reads past the end. Most texts are so
 * short that they need only that last step.
 */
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
	return (size_t)__builtin_ctzll(~same64(stored, text.start) | UINT64_C(1) << 63) >= size;
}

static inline void key_init(struct key *key, struct slice text, struct slice gap,
			    bool kernel_address)
{
	struct slice head = { text.start, gap.start }, tail = { gap.end, text.end };
	key->head = head.start;
	key->tail = tail.start;
	key->shape = (uint64_t)slice_size(head) << 32 | slice_size(tail) << 1 | kernel_address;
	/*
	 * Only the end of a long tail is hashed, as that nearly always tells paths apart. If two
	 * keys get the same hash, the second is stored under the next one.
	 */
	uint64_t module = slice_size(tail) >= 16
				  ? mix64(load64(tail.end - 16), load64(tail.end - 8))
				  : hash_text(0, tail);
	key->hash = hash_text(key->shape + module, head) >> 1;
}

/* Returns the entry that has this hash, or NULL. */
static inline const char *candidate(const struct frame_cache *cache, uint64_t hash)
{
	const struct map_entry *slot = map_find(&cache->offsets, hash);
	return slot ? cache->entries.data + slot->value : NULL;
}

/* Returns the entry's id if the entry is the key's, and otherwise 0. */
static inline __attribute__((always_inline)) uint32_t
confirm(const struct frame_cache *cache, const char *stored, const struct key *key)
{
	if (!stored)
		return 0;
	struct entry entry;
	memcpy(&entry, stored, sizeof(entry));
	stored += sizeof(entry);
	bool same = entry.shape == key->shape && same_text(stored, key_head(key)) &&
		    same_text(cache->tails.data + entry.tail_offset, key_tail(key));
	return same ? entry.id : 0;
}

static void add_text(struct buf *store, struct slice text)
{
	buf_add(store, text.start, slice_size(text));
	memset(buf_reserve(store, SIMD_SLACK), 0, SIMD_SLACK);
}

/*
 * Returns where the tail is stored. If two tails have the same hash and size, frames with the
 * second are never found in the cache, which is slow but still right.
 */
static uint32_t add_tail(struct frame_cache *cache, struct slice tail)
{
	struct map_entry *slot =
		map_slot(&cache->tail_offsets,
			 hash_bytes(tail.start, slice_size(tail)) << 32 >> 1 | slice_size(tail));
	if (!slot->value) {
		slot->value = cache->tails.size + 1;
		add_text(&cache->tails, tail);
	}
	return slot->value - 1;
}

static void cache_add(struct frame_cache *cache, const struct key *key, uint32_t id)
{
	if (cache->entries.size + cache->tails.size > CACHE_SIZE_LIMIT) {
		map_clear(&cache->offsets);
		map_clear(&cache->tail_offsets);
		cache->entries.size = cache->tails.size = 0;
	}
	map_slot(&cache->offsets, key->hash)->value = cache->entries.size;
	struct entry entry = { key->shape, id, add_tail(cache, key_tail(key)) };
	buf_add(&cache->entries, &entry, sizeof(entry));
	add_text(&cache->entries, key_head(key));
}

static uint32_t parse_and_add(struct frame_cache *cache, struct slice line, struct slice source,
			      const struct key *key)
{
	struct frame_detail detail = cache->table->detail;
	const char *address_end = frame_skip_address(line);
	struct perf_frame frame = { .kernel_address = frame_has_kernel_address(line, address_end) };
	frame_parse((struct slice){ address_end, line.end }, &frame);
	/* The frame may be cached only if what the key leaves out is really its offset. */
	bool fits = key_head(key).end == key->tail || key->tail == frame.offset.end;

	if (detail.addresses || (detail.unknown_addresses && slice_empty(frame.symbol))) {
		frame.address = slice_trim_start((struct slice){ line.start, address_end });
		fits = key->head < address_end;
	}
	if (!detail.addresses)
		frame.offset.end = frame.offset.start;
	if (detail.sources) {
		frame.source = slice_trim(source);
		slice_take_last(&frame.source, " (inlined)");
	}
	uint32_t id = frame_table_add(cache->table, &frame, &cache->scratch);
	if (fits)
		cache_add(cache, key, id);
	return id;
}

uint32_t frame_cache_id(struct frame_cache *cache, struct slice line, struct slice source)
{
	const char *address_end = frame_skip_address(line);
	if (!address_end)
		return 0;
	struct frame_detail detail = cache->table->detail;
	struct slice text = { address_end, line.end }, gap;
	if (detail.addresses || detail.sources ||
	    (detail.unknown_addresses && slice_starts(text, " [unknown]"))) {
		text = (struct slice){ line.start, slice_empty(source) ? line.end : source.end };
		gap = (struct slice){ text.end, text.end };
	} else {
		gap = find_offset(text);
	}
	struct key key;
	key_init(&key, text, gap, frame_has_kernel_address(line, address_end));
	for (int tries = 0; tries < SHARED_HASH_LIMIT; tries++, key.hash++) {
		const char *stored = candidate(cache, key.hash);
		if (!stored)
			break;
		uint32_t id = confirm(cache, stored, &key);
		if (id)
			return id;
	}
	return parse_and_add(cache, line, source, &key);
}

static inline struct slice line_between(const char *text, const uint32_t *starts)
{
	return (struct slice){ text + starts[0], text + starts[1] - 1 };
}

/*
 * Looks up a group of lines in three passes. Each pass prefetches what the next will read, so that
 * the CPU waits for memory once for the group, and not once for each line.
 */
static __attribute__((flatten)) size_t look_up_group(const struct frame_cache *cache,
						     const char *text, const uint32_t *starts,
						     size_t count, uint32_t *ids)
{
	struct key keys[GROUP_SIZE];
	const char *candidates[GROUP_SIZE];
	size_t found = 0;
	for (; found < count; found++) {
		struct slice line = line_between(text, starts + found);
		if (!frame_has_usual_layout(line))
			break;
		struct slice rest = { line.start + FRAME_ADDRESS_END, line.end };
		struct key *key = &keys[found];
		key_init(key, rest, find_offset(rest), frame_has_kernel_address(line, rest.start));
		__builtin_prefetch(&cache->offsets.entries[map_home(&cache->offsets, key->hash)]);
	}
	for (size_t i = 0; i < found; i++) {
		const char *stored = candidates[i] = candidate(cache, keys[i].hash);
		__builtin_prefetch(stored);
		__builtin_prefetch((stored ?: text) + 64);
	}
	for (size_t i = 0; i < found; i++)
		ids[i] = confirm(cache, candidates[i], &keys[i]);
	return found;
}

size_t frame_cache_ids(struct frame_cache *cache, const char *text, const uint32_t *starts,
		       size_t count, uint32_t *ids)
{
	struct frame_detail detail = cache->table->detail;
	if (detail.addresses || detail.sources || !cache->offsets.count)
		return 0;
	size_t done = 0;
	for (size_t found = GROUP_SIZE; found == GROUP_SIZE; done += found)
		found = look_up_group(cache, text, starts + done,
				      count - done < GROUP_SIZE ? count - done : GROUP_SIZE,
				      ids + done);
	for (size_t i = 0; i < done; i++)
		if (!ids[i])
			ids[i] = frame_cache_id(cache, line_between(text, starts + i),
						(struct slice){ 0 });
	return done;
}
