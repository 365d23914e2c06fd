/* Equal stretches of a trace's time, for those who ask when the time of a line was spent. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* All zeroes is none. */
struct bins {
	uint64_t start_ns, ns; /* where the first begins, and the length of each */
	uint32_t count;
};

static inline uint32_t bins_at(const struct bins *bins, uint64_t time_ns)
{
	return (time_ns - bins->start_ns) / bins->ns;
}

static inline uint64_t bins_start_ns(const struct bins *bins, uint32_t bin)
{
	return bins->start_ns + bin * bins->ns;
}

/* The part of one line's time that lies in one bin. */
struct bin_time {
	uint32_t line, bin;
	uint64_t ns;
};

typedef VEC(struct bin_time) bin_time_vec;

/*
 * Sorts by line and then by bin, and adds up those of one line and bin. The sums may wrap around,
 * so time can be taken back by adding its negative. Sums of 0 are dropped.
 */
void bin_times_merge(bin_time_vec *times, uint32_t line_count, uint32_t bin_count);
