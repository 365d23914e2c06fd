#include "explain/analysis/wait_stats.h"

#include <string.h>

#include "base/alloc.h"
#include "explain/analysis/shares.h"

enum {
	DIGIT_BITS = 8,
	DIGITS = 1 << DIGIT_BITS,
};

/* This is a radix sort, so that ten times as many waits take only ten times as long. */
static void sort_numbers(uint64_t *numbers, size_t count)
{
	AUTO_FREE uint64_t *spare = xcalloc(count + 1, sizeof(*spare));
	uint64_t *from = numbers, *to = spare, differing = 0;
	for (size_t i = 0; i < count; i++)
		differing |= numbers[i] ^ numbers[0];
	for (unsigned shift = 0; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
		size_t starts[DIGITS + 1] = { 0 };
		for (size_t i = 0; i < count; i++)
			starts[(from[i] >> shift) % DIGITS + 1]++;
		for (size_t digit = 1; digit < DIGITS; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
		uint64_t *sorted = to;
		to = from;
		from = sorted;
	}
	if (from != numbers)
		memcpy(numbers, from, count * sizeof(*numbers));
}

/* Returns the least number that `percent` in a hundred of them do not exceed. */
static uint64_t percentile(const uint64_t *sorted, size_t count, size_t percent)
{
	return sorted[(count * percent + 99) / 100 - 1];
}

static void measure_lengths(struct wait_stats *stats, const stay_vec *stays)
{
	AUTO_FREE uint64_t *lengths = xcalloc(stays->count, sizeof(*lengths));
	for (size_t i = 0; i < stays->count; i++)
		lengths[i] = stays->items[i].end_ns - stays->items[i].start_ns;
	sort_numbers(lengths, stays->count);
	stats->count = stays->count;
	stats->p50_ns = percentile(lengths, stays->count, 50);
	stats->p99_ns = percentile(lengths, stays->count, 99);
	stats->longest_ns = lengths[stays->count - 1];
}

static void measure_queue(struct wait_stats *stats, const stay_vec *stays, uint32_t queue)
{
	/*
	 * Each change of the queue's length is stored as twice its time, plus 1 if a stay starts.
	 * When they are sorted, a stay that ends comes before one that starts at the same time.
	 */
	AUTO_FREE uint64_t *changes = xcalloc(2 * stays->count, sizeof(*changes));
	size_t count = 0;
	uint64_t waited_ns = 0, occupied_ns = 0;
	vec_foreach (stay, stays) {
		if (stay->queue != queue)
			continue;
		changes[count++] = 2 * stay->start_ns + 1;
		changes[count++] = 2 * stay->end_ns;
		waited_ns += stay->end_ns - stay->start_ns;
	}
	sort_numbers(changes, count);
	uint32_t length = 0;
	for (size_t i = 0; i < count; i++) {
		if (length)
			occupied_ns += changes[i] / 2 - changes[i - 1] / 2;
		length = changes[i] % 2 ? length + 1 : length - 1;
		if (length > stats->queue_max)
			stats->queue_max = length;
	}
	stats->queue_mean = occupied_ns ? (double)waited_ns / (double)occupied_ns : 0;
}

static uint32_t busiest_queue(const stay_vec *stays)
{
	CLEANUP(shares_deinit) struct shares queues = { 0 };
	vec_foreach (stay, stays)
		shares_add(&queues, stay->queue, stay->end_ns - stay->start_ns);
	shares_rank(&queues);
	return shares_top(&queues).id;
}

struct wait_stats wait_stats_measure(const stay_vec *stays)
{
	struct wait_stats stats = { 0 };
	if (stays->count) {
		measure_lengths(&stats, stays);
		measure_queue(&stats, stays, busiest_queue(stays));
	}
	return stats;
}
