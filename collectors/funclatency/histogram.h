/*
 * Reading latency histograms from the kernel, an interval at a time, and printing them as bcc does.
 */
#pragma once

#include <bpf/libbpf.h>

#include "base/buf.h"
#include "base/map.h"
#include "base/vec.h"
#include "bpf/live/funclatency.h"

struct keyed_histogram {
	struct latency_key key;
	struct latency_histogram histogram;
};

/* Set the maps, and leave the rest zero. */
struct histogram_reader {
	const struct bpf_map *totals, *histograms;
	/*
	 * What the last reading added, in order of key; unkeyed calls have the key 0. None is
	 * empty.
	 */
	VEC(struct keyed_histogram) news;
	uint64_t entries, timed; /* calls since the start */
	struct latency_histogram shown_unkeyed;
	struct map shown; /* key to struct latency_histogram */
};

void histogram_read(struct histogram_reader *reader);
void histogram_reader_deinit(struct histogram_reader *reader);

uint64_t histogram_count(const struct latency_histogram *histogram);
/* The least and the greatest value of a bucket. */
uint64_t histogram_low(unsigned bucket);
uint64_t histogram_high(unsigned bucket);
void histogram_print(struct buf *out, const struct latency_histogram *histogram, const char *unit);
