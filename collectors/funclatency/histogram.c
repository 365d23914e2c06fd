#include "collectors/funclatency/histogram.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "base/alloc.h"

#define NARROW_BUCKETS 32

uint64_t histogram_count(const struct latency_histogram *histogram)
{
	uint64_t count = 0;
	for (unsigned i = 0; i < LATENCY_BUCKETS; i++)
		count += histogram->buckets[i];
	return count;
}

uint64_t histogram_low(unsigned bucket)
{
	return bucket ? UINT64_C(1) << bucket : 0;
}

uint64_t histogram_high(unsigned bucket)
{
	return (UINT64_C(2) << bucket) - 1;
}

static void add_news(struct histogram_reader *reader, struct latency_key key,
		     const struct latency_histogram *now, struct latency_histogram *shown)
{
	struct keyed_histogram news = { key, { .total_ns = now->total_ns - shown->total_ns } };
	for (unsigned i = 0; i < LATENCY_BUCKETS; i++)
		news.histogram.buckets[i] = now->buckets[i] - shown->buckets[i];
	uint64_t count = histogram_count(&news.histogram);
	if (!count)
		return;
	*shown = *now;
	reader->timed += count;
	vec_push(&reader->news, news);
}

static void read_totals(struct histogram_reader *reader)
{
	int cpu_count = libbpf_num_possible_cpus();
	if (cpu_count <= 0)
		return;
	AUTO_FREE struct latency_totals *cpus = xcalloc(cpu_count, sizeof(*cpus));
	__u32 zero = 0;
	if (bpf_map_lookup_elem(bpf_map__fd(reader->totals), &zero, cpus))
		return;
	struct latency_histogram sum = { 0 };
	reader->entries = 0;
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		reader->entries += cpus[cpu].entries;
		sum.total_ns += cpus[cpu].histogram.total_ns;
		for (unsigned i = 0; i < LATENCY_BUCKETS; i++)
			sum.buckets[i] += cpus[cpu].histogram.buckets[i];
	}
	add_news(reader, (struct latency_key){ 0 }, &sum, &reader->shown_unkeyed);
}

/* The histograms of a process that has gone are removed, so that a long run does not fill up. */
static void read_keyed(struct histogram_reader *reader, int fd, struct latency_key key)
{
	bool gone = key.pid && kill((pid_t)key.pid, 0) && errno == ESRCH;
	struct latency_histogram now;
	if (bpf_map_lookup_elem(fd, &key, &now))
		return;
	struct map_entry *shown = map_slot(&reader->shown, map_pair(key.function, key.pid));
	if (!shown->pointer)
		shown->pointer = xcalloc(1, sizeof(now));
	add_news(reader, key, &now, shown->pointer);
	if (gone && !bpf_map_delete_elem(fd, &key)) {
		free(shown->pointer);
		map_remove(&reader->shown, shown->key);
	}
}

static int compare_keys(const void *a, const void *b)
{
	const struct latency_key *left = a, *right = b;
	return COMPARE(map_pair(left->function, left->pid), map_pair(right->function, right->pid));
}

void histogram_read(struct histogram_reader *reader)
{
	reader->news.count = 0;
	read_totals(reader);
	int fd = bpf_map__fd(reader->histograms);
	VEC(struct latency_key) keys = { 0 };
	for (struct latency_key key;
	     !bpf_map_get_next_key(fd, keys.count ? vec_last(&keys) : NULL, &key);)
		vec_push(&keys, key);
	vec_sort(&keys, compare_keys);
	vec_foreach (key, &keys)
		read_keyed(reader, fd, *key);
	vec_deinit(&keys);
}

void histogram_reader_deinit(struct histogram_reader *reader)
{
	map_foreach (entry, &reader->shown)
		free(entry->pointer);
	map_deinit(&reader->shown);
	vec_deinit(&reader->news);
}

void histogram_print(struct buf *out, const struct latency_histogram *histogram, const char *unit)
{
	static const char stars[] = "****************************************";
	unsigned rows = 0;
	uint64_t most = 0;
	for (unsigned i = 0; i < LATENCY_BUCKETS; i++) {
		rows = histogram->buckets[i] ? i + 1 : rows;
		most = histogram->buckets[i] > most ? histogram->buckets[i] : most;
	}
	if (!most)
		return;
	int digits = rows > NARROW_BUCKETS ? 20 : 10, bar = rows > NARROW_BUCKETS ? 20 : 40;
	buf_printf(out, "%*s%-*s : count     distribution\n", digits - 5, "", digits + 9, unit);
	for (unsigned i = 0; i < rows; i++) {
		uint64_t count = histogram->buckets[i];
		buf_printf(out, "%*" PRIu64 " -> %-*" PRIu64 " : %-8" PRIu64 " |%-*.*s|\n", digits,
			   histogram_low(i), digits, histogram_high(i), count, bar,
			   (int)(count * bar / most), stars);
	}
}
