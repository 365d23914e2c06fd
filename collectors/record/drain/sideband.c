#include "collectors/record/drain/sideband.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/vec.h"

/* This is the most that the kernel lets any user lock in memory for each CPU. */
enum {
	BUFFER_SIZE = 512 << 10
};

struct cpu_events {
	int mappings_fd, samples_fd;
	struct perf_event_mmap_page *buffer;
	uint64_t enabled_ns;
};

struct sideband {
	VEC(struct cpu_events) cpus;
	int epoll_fd, sample_program_fd;
	uint32_t sample_hz;
	size_t page_size;
	VEC(struct sideband_event) events; /* These are sorted by time, and own their paths. */
	size_t taken;
	struct buf record;
};

static int open_event(struct perf_event_attr *attr, uint32_t cpu)
{
	attr->size = sizeof(*attr);
	attr->type = PERF_TYPE_SOFTWARE;
	return (int)syscall(SYS_perf_event_open, attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static void close_cpu(const struct sideband *sideband, struct cpu_events *events)
{
	if (events->buffer)
		munmap(events->buffer, sideband->page_size + BUFFER_SIZE);
	events->buffer = NULL;
	events->enabled_ns = 0;
	close_fd(&events->mappings_fd);
	close_fd(&events->samples_fd);
}

static int open_mappings(const struct sideband *sideband, struct cpu_events *events, uint32_t cpu)
{
	/*
	 * This does not ask for build ids. Once one event does, the kernel marks the records of
	 * every other event too, which breaks a perf that runs beside us.
	 */
	struct perf_event_attr attr = {
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = BUFFER_SIZE / 8,
	};
	events->mappings_fd = open_event(&attr, cpu);
	if (events->mappings_fd < 0)
		return -1;
	void *buffer = mmap(NULL, sideband->page_size + BUFFER_SIZE, PROT_READ | PROT_WRITE,
			    MAP_SHARED, events->mappings_fd, 0);
	if (buffer == MAP_FAILED)
		return -1;
	events->buffer = buffer;
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };
	return epoll_ctl(sideband->epoll_fd, EPOLL_CTL_ADD, events->mappings_fd, &wanted);
}

/*
 * Sampling uses the software clock even where there are hardware counters. Those raise an NMI,
 * which could arrive in the middle of another of our BPF programs.
 */
static int open_samples(const struct sideband *sideband, struct cpu_events *events, uint32_t cpu)
{
	struct perf_event_attr attr = {
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_S / sideband->sample_hz,
		.exclude_idle = 1,
	};
	events->samples_fd = open_event(&attr, cpu);
	if (events->samples_fd < 0)
		return -1;
	return ioctl(events->samples_fd, PERF_EVENT_IOC_SET_BPF, sideband->sample_program_fd);
}

static int open_cpu(const struct sideband *sideband, uint32_t cpu)
{
	struct cpu_events *events = &sideband->cpus.items[cpu];
	if (open_mappings(sideband, events, cpu) == 0 &&
	    (!sideband->sample_hz || open_samples(sideband, events, cpu) == 0))
		return 0;
	int cause = errno;
	close_cpu(sideband, events);
	errno = cause;
	return -1;
}

static const char *advice(int cause)
{
	if (cause == EACCES || cause == EPERM)
		return "run as root, or with CAP_PERFMON and CAP_IPC_LOCK (CAP_SYS_ADMIN if kernel.perf_event_paranoid is above 2)";
	if (cause == EMFILE)
		return "raise the limit on open files (ulimit -n)";
	return "the kernel needs CONFIG_PERF_EVENTS, and a container must allow perf_event_open";
}

struct sideband *sideband_create(uint32_t cpus, int epoll_fd, int sample_program_fd,
				 uint32_t sample_hz, struct error *err)
{
	struct sideband *sideband = xmalloc(sizeof(*sideband));
	*sideband = (struct sideband){ .epoll_fd = epoll_fd,
				       .sample_program_fd = sample_program_fd,
				       .sample_hz = sample_hz,
				       .page_size = sysconf(_SC_PAGESIZE) };
	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		vec_push(&sideband->cpus,
			 (struct cpu_events){ .mappings_fd = -1, .samples_fd = -1 });
		if (open_cpu(sideband, cpu) < 0 && errno != ENODEV) {
			error_format(err, "cannot open a perf event on CPU %u (%s): %s", cpu,
				     strerror(errno), advice(errno));
			sideband_destroy(sideband);
			return NULL;
		}
	}
	return sideband;
}

static void forget_taken(struct sideband *sideband)
{
	if (!sideband->taken)
		return;
	struct sideband_event *events = sideband->events.items;
	for (size_t i = 0; i < sideband->taken; i++)
		free((char *)events[i].mapping.path);
	sideband->events.count -= sideband->taken;
	memmove(events, events + sideband->taken, sideband->events.count * sizeof(*events));
	sideband->taken = 0;
}

void sideband_destroy(struct sideband *sideband)
{
	if (!sideband)
		return;
	vec_foreach (events, &sideband->cpus)
		close_cpu(sideband, events);
	sideband->taken = sideband->events.count;
	forget_taken(sideband);
	vec_deinit(&sideband->events);
	vec_deinit(&sideband->cpus);
	buf_deinit(&sideband->record);
	free(sideband);
}

static void parse_mapping(struct cursor *body, struct mapping_report *mapping)
{
	cursor_uint(body, 4);
	mapping->start = cursor_uint(body, 8);
	mapping->end = mapping->start + cursor_uint(body, 8);
	mapping->offset = cursor_uint(body, 8);
	uint32_t major = cursor_uint(body, 4), minor = cursor_uint(body, 4);
	mapping->device = makedev(major, minor);
	mapping->inode = cursor_uint(body, 8);
	mapping->generation = cursor_uint(body, 8);
	cursor_uint(body, 8);
	mapping->path = xstrndup((const char *)body->at, cursor_left(body));
}

static void parse_record(struct sideband *sideband, const struct perf_event_header *header)
{
	struct cursor body = cursor_over(header + 1, header->size - sizeof(*header) - 8);
	struct sideband_event event = { 0 };
	memcpy(&event.time_ns, body.end, sizeof(event.time_ns));
	if (header->type == PERF_RECORD_MMAP2) {
		event.kind = SIDEBAND_MAPPING;
		event.mapping.pid = cursor_uint(&body, 4);
		event.mapping.time_ns = event.time_ns;
		parse_mapping(&body, &event.mapping);
	} else if (header->type == PERF_RECORD_COMM &&
		   (header->misc & PERF_RECORD_MISC_COMM_EXEC)) {
		event.kind = SIDEBAND_EXEC;
		event.mapping.pid = cursor_uint(&body, 4);
	} else if (header->type == PERF_RECORD_LOST) {
		event.kind = SIDEBAND_LOST;
		cursor_uint(&body, 8);
		event.lost = cursor_uint(&body, 8);
	} else {
		return;
	}
	vec_push(&sideband->events, event);
}

static void collect_cpu(struct sideband *sideband, struct perf_event_mmap_page *buffer)
{
	const char *data = (const char *)buffer + sideband->page_size;
	uint64_t head = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE);
	for (uint64_t tail = buffer->data_tail; tail < head;) {
		size_t at = tail % BUFFER_SIZE;
		size_t size = ((const struct perf_event_header *)(data + at))->size;
		if (size < sizeof(struct perf_event_header) + 8)
			break;
		size_t before_wrap = size < BUFFER_SIZE - at ? size : BUFFER_SIZE - at;
		sideband->record.size = 0;
		buf_add(&sideband->record, data + at, before_wrap);
		buf_add(&sideband->record, data, size - before_wrap);
		parse_record(sideband, (const void *)sideband->record.data);
		tail += size;
	}
	__atomic_store_n(&buffer->data_tail, head, __ATOMIC_RELEASE);
}

static int by_time(const void *a, const void *b)
{
	const struct sideband_event *first = a, *second = b;
	return COMPARE(first->time_ns, second->time_ns) ?: COMPARE(second->kind, first->kind);
}

void sideband_collect(struct sideband *sideband)
{
	forget_taken(sideband);
	size_t before = sideband->events.count;
	vec_foreach (events, &sideband->cpus)
		if (events->buffer)
			collect_cpu(sideband, events->buffer);
	if (sideband->events.count > before)
		vec_sort(&sideband->events, by_time);
}

uint64_t sideband_next_ns(const struct sideband *sideband)
{
	if (sideband->taken == sideband->events.count)
		return UINT64_MAX;
	return sideband->events.items[sideband->taken].time_ns;
}

const struct sideband_event *sideband_take(struct sideband *sideband)
{
	return &sideband->events.items[sideband->taken++];
}

/* An event stops for good when its CPU goes offline, and then its enabled time stands still. */
static bool still_runs(struct cpu_events *events)
{
	struct {
		uint64_t count, enabled_ns;
	} now;
	if (events->mappings_fd < 0 ||
	    read(events->mappings_fd, &now, sizeof(now)) != sizeof(now) ||
	    now.enabled_ns == events->enabled_ns)
		return false;
	events->enabled_ns = now.enabled_ns;
	return true;
}

bool sideband_follow_cpus(struct sideband *sideband)
{
	bool reopened = false;
	sideband_collect(sideband);
	for (uint32_t cpu = 0; cpu < sideband->cpus.count; cpu++) {
		if (still_runs(&sideband->cpus.items[cpu]))
			continue;
		close_cpu(sideband, &sideband->cpus.items[cpu]);
		reopened |= open_cpu(sideband, cpu) == 0;
	}
	return reopened;
}
