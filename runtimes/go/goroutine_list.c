/*
 * The runtime keeps every goroutine in one slice, which a stripped file does not name. It is told
 * from other variables by its first item: that points to itself, as all goroutines do, and has the
 * number 1.
 */
#include "runtimes/go/goroutine_list.h"

#include <sys/param.h>

enum {
	/* In words. These are the same in all versions. */
	STACK_TOP = 1,
	THREAD = 6,
	SAVED_SP = 7,
	SAVED_PC = 8,
	ITSELF = 9,
	GOROUTINE_WORDS = 21,

	RUNNING = 2,
	IN_SYSTEM_CALL = 3,
	PARKED = 4,
	BEING_SCANNED = 0x1000,

	MOST_GOROUTINES = 1 << 22,
	MOST_VARIABLES = 64 << 20, /* in bytes */
	CHUNK_WORDS = 4096,
	SLICE_WORDS = 3,
};

static bool read_words(const struct goroutine_list *list, uint64_t *words, size_t count,
		       uint64_t address)
{
	return list->memory.read(list->memory.context, words, count * sizeof(*words), address);
}

/* Returns its number, or 0. */
static uint64_t read_goroutine(const struct goroutine_list *list, uint64_t slot, uint64_t *words)
{
	uint64_t address;
	return read_words(list, &address, 1, slot) &&
			       read_words(list, words, GOROUTINE_WORDS, address) &&
			       words[ITSELF] == address
		       ? words[list->scheduler->layout.number / sizeof(*words)]
		       : 0;
}

static void find_slice(struct goroutine_list *list)
{
	const struct go_scheduler *scheduler = list->scheduler;
	uint64_t start = roundup(scheduler->variables_start, sizeof(uint64_t));
	uint64_t size = MIN(scheduler->variables_end - start, MOST_VARIABLES);
	uint64_t chunk[CHUNK_WORDS], first[GOROUTINE_WORDS];
	for (uint64_t at = 0; at < size && !list->count;
	     at += sizeof(chunk) - SLICE_WORDS * sizeof(*chunk)) {
		size_t count = MIN(size - at, sizeof(chunk)) / sizeof(*chunk);
		if (!read_words(list, chunk, count, list->bias + start + at))
			return;
		for (const uint64_t *slice = chunk; slice + SLICE_WORDS <= chunk + count; slice++) {
			if (slice[0] <= MOST_GOROUTINES || !slice[1] || slice[1] > slice[2] ||
			    slice[2] > MOST_GOROUTINES ||
			    read_goroutine(list, slice[0], first) != 1)
				continue;
			list->address = slice[0];
			list->count = slice[1];
			return;
		}
	}
}

/* Most stacks are small enough for one read. */
static void read_stack(const struct goroutine_list *list, const uint64_t *words,
		       struct listed_goroutine *found)
{
	uint64_t copy[CHUNK_WORDS], start = 0, count = 0;
	uint64_t fp = words[list->scheduler->layout.frame_pointer / sizeof(*words)];
	found->addresses[found->depth++] = words[SAVED_PC] - 1;
	while (found->depth < GOROUTINE_DEPTH && fp >= words[SAVED_SP] && fp < words[STACK_TOP] &&
	       fp % sizeof(*copy) == 0) {
		if (fp < start || (fp - start) / sizeof(*copy) + 2 > count) {
			start = fp;
			count = MIN((words[STACK_TOP] - fp) / sizeof(*copy), CHUNK_WORDS);
			if (count < 2 || !read_words(list, copy, count, start))
				return;
		}
		const uint64_t *frame = &copy[(fp - start) / sizeof(*copy)];
		found->addresses[found->depth++] = frame[1];
		fp = frame[0];
	}
}

bool goroutine_list_next(struct goroutine_list *list, struct listed_goroutine *found)
{
	if (!list->has_begun)
		find_slice(list);
	list->has_begun = true;
	if (list->next == list->count)
		return false;
	const struct go_layout *layout = &list->scheduler->layout;
	uint64_t words[GOROUTINE_WORDS], tid;
	uint64_t number = read_goroutine(list, list->address + list->next++ * sizeof(tid), words);
	uint32_t status =
		number ? (uint32_t)words[layout->number / sizeof(*words) - 1] & ~BEING_SCANNED : 0;
	found->tid = found->depth = 0;
	if (status == PARKED)
		read_stack(list, words, found);
	else if ((status == RUNNING || status == IN_SYSTEM_CALL) &&
		 read_words(list, &tid, 1, words[THREAD] + layout->thread_tid))
		found->tid = tid;
	found->number = found->tid || found->depth ? number : 0;
	return true;
}
