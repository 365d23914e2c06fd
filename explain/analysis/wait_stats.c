#include "explain/analysis/wait_stats.h"

#include "base/alloc.h"

enum {
	DIGIT_BITS = 8,
	DIGITS = 1 << DIGIT_BITS,
};

/* By radix, so that ten times the waits take ten times as long. */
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

/* The least that `percent` of them do not exceed. */
static uint64_t percentile(const uint64_t *sorted, size_t count, size_t percent)
{
	return sorted[(count * percent + 99) / 100 - 1];
}

static void measure_lengths(struct wait *wait, const stay_vec *stays)
{
	AUTO_FREE uint64_t *lengths = xcalloc(stays->count, sizeof(*lengths));
	for (size_t i = 0; i < stays->count; i++)
		lengths[i] = stays->items[i].end_ns - stays->items[i].start_ns;
	sort_numbers(lengths, stays->count);
	wait->count = stays->count;
	wait->p50_ns = percentile(lengths, stays->count, 50);
	wait->p99_ns = percentile(lengths, stays->count, 99);
	wait->longest_ns = lengths[stays->count - 1];
}

static void measure_queue(struct wait *wait, const stay_vec *stays, uint32_t queue)
{
	/* Twice the time, plus 1 for a start, so that at equal times an end comes first. */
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
		if (length > wait->queue_max)
			wait->queue_max = length;
	}
	wait->queue_mean = occupied_ns ? (double)waited_ns / (double)occupied_ns : 0;
}

void spread_measure(struct wait *wait, const stay_vec *stays, uint32_t queue)
{
	if (!stays->count)
		return;
	measure_lengths(wait, stays);
	measure_queue(wait, stays, queue);
}
