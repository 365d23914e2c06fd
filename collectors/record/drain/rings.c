#include "collectors/record/drain/rings.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/heap.h"
#include "collectors/common/loader.h"

enum {
	ALL_RINGS_SIZE = 32 << 20,
	SMALLEST_RING_SIZE = 2 << 20,
	OFFLINE_RING_SIZE = 256 << 10,
	/* Room is given back in steps, as each one takes a cache line away from the producer. */
	RELEASE_SIZE = 32 << 10,
	PREFETCH_DISTANCE = 192,
};

struct ring {
	int fd;
	uint32_t cpu;
	size_t size;
	uint64_t *consumer;
	/* The producer's page is followed by the data, mapped twice so that no message wraps. */
	uint64_t *producer;
	const char *data;
	/* These are how far we have read, what the kernel knows of that, and this round's end. */
	uint64_t position, released, end;
	uint64_t last_ns; /* No message that is still to come from this ring is earlier. */
	/* These describe the message at `position`. */
	uint64_t next_ns;
	uint32_t next_size;
};

struct rings {
	struct ring *all;
	uint32_t count;
	size_t page_size;
	struct heap
		ready; /* This has the rings with a message to take, by the time of that message. */
	bool first_taken; /* The caller still has the first ring's message. */
	uint64_t limit_ns;
};

size_t rings_default_size(void)
{
	size_t size = ALL_RINGS_SIZE / 2, cpus = sysconf(_SC_NPROCESSORS_ONLN);
	while (size > SMALLEST_RING_SIZE && size * cpus > ALL_RINGS_SIZE)
		size /= 2;
	return size;
}

/* A virtual machine may allow for hundreds of CPUs that it does not have. */
static bool cpu_is_present(uint32_t cpu)
{
	char path[64];
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u", cpu);
	return access(path, F_OK) == 0 || access("/sys/devices/system/cpu/cpu0", F_OK) != 0;
}

static int ring_open(struct ring *ring, size_t page_size, struct error *err)
{
	ring->fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "wakechain_ring", 0, 0, ring->size, NULL);
	if (ring->fd < 0)
		return loader_error(errno == ENOMEM
					    ? "make a ring buffer (try a smaller --ring-size)"
					    : "make a ring buffer",
				    err);
	ring->consumer = mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	ring->producer = mmap(NULL, page_size + 2 * ring->size, PROT_READ, MAP_SHARED, ring->fd,
			      (off_t)page_size);
	if (ring->consumer == MAP_FAILED || ring->producer == MAP_FAILED)
		return error_errno(err, "cannot map a ring buffer (try a smaller --ring-size)");
	ring->data = (const char *)ring->producer + page_size;
	return 0;
}

/* The kernel waits for an RCU grace period after each update, so one batch is tried first. */
static int install(const struct rings *rings, int map_fd, struct error *err)
{
	AUTO_FREE uint32_t *keys = xcalloc(rings->count, sizeof(*keys));
	AUTO_FREE int *fds = xcalloc(rings->count, sizeof(*fds));
	for (uint32_t cpu = 0; cpu < rings->count; cpu++) {
		keys[cpu] = cpu;
		fds[cpu] = rings->all[cpu].fd;
	}
	uint32_t count = rings->count;
	if (bpf_map_update_batch(map_fd, keys, fds, &count, NULL) == 0)
		return 0;
	for (uint32_t cpu = 0; cpu < rings->count; cpu++)
		if (bpf_map_update_elem(map_fd, &keys[cpu], &fds[cpu], BPF_ANY) < 0)
			return loader_error("install a ring buffer", err);
	return 0;
}

struct rings *rings_create(int map_fd, uint32_t count, size_t size, struct error *err)
{
	struct rings *rings = xcalloc(1, sizeof(*rings));
	rings->all = xcalloc(count, sizeof(*rings->all));
	rings->page_size = sysconf(_SC_PAGESIZE);
	int status = 0;
	while (status == 0 && rings->count < count) {
		uint32_t cpu = rings->count++;
		bool small = size > OFFLINE_RING_SIZE && !cpu_is_present(cpu);
		rings->all[cpu] = (struct ring){ .cpu = cpu,
						 .size = small ? OFFLINE_RING_SIZE : size,
						 .consumer = MAP_FAILED,
						 .producer = MAP_FAILED };
		status = ring_open(&rings->all[cpu], rings->page_size, err);
	}
	if (status == 0 && install(rings, map_fd, err) == 0)
		return rings;
	rings_destroy(rings);
	return NULL;
}

void rings_destroy(struct rings *rings)
{
	if (!rings)
		return;
	for (struct ring *ring = rings->all; ring < rings->all + rings->count; ring++) {
		if (ring->consumer != MAP_FAILED)
			munmap(ring->consumer, rings->page_size);
		if (ring->producer != MAP_FAILED)
			munmap(ring->producer, rings->page_size + 2 * ring->size);
		close_fd(&ring->fd);
	}
	free(rings->all);
	heap_deinit(&rings->ready);
	free(rings);
}

int rings_fd(const struct rings *rings, uint32_t cpu)
{
	return rings->all[cpu].fd;
}

static const struct record_head *ring_head(const struct ring *ring)
{
	return (const void *)(ring->data + (ring->position & (ring->size - 1)) +
			      BPF_RINGBUF_HDR_SZ);
}

static void ring_release(struct ring *ring)
{
	__atomic_store_n(ring->consumer, ring->position, __ATOMIC_RELEASE);
	ring->released = ring->position;
}

static void ring_skip(struct ring *ring)
{
	ring->position += (BPF_RINGBUF_HDR_SZ + ring->next_size + 7) & ~7U;
}

/*
 * Finds the ring's next message. One that is still being written has no time yet, and may be as
 * early as the one before it, so the round must not go past that time.
 */
static bool ring_peek(struct rings *rings, struct ring *ring)
{
	for (; ring->position < ring->end; ring_skip(ring)) {
		const uint32_t *header = (const uint32_t *)ring_head(ring) - 2;
		/* With many rings, the processor cannot tell that each is read in order. */
		__builtin_prefetch((const char *)header + PREFETCH_DISTANCE);
		uint32_t length = __atomic_load_n(header, __ATOMIC_ACQUIRE);
		if (length & BPF_RINGBUF_BUSY_BIT) {
			if (ring->last_ns < rings->limit_ns)
				rings->limit_ns = ring->last_ns;
			return false;
		}
		ring->next_size = length & ~BPF_RINGBUF_DISCARD_BIT;
		if (!(length & BPF_RINGBUF_DISCARD_BIT)) {
			ring->next_ns = ring_head(ring)->time_ns;
			return true;
		}
	}
	return false;
}

static struct heap_entry entry_of(struct ring *ring)
{
	return (struct heap_entry){ .key = ring->next_ns, .pointer = ring };
}

void rings_begin(struct rings *rings, uint64_t limit_ns)
{
	rings->limit_ns = limit_ns;
	heap_clear(&rings->ready);
	for (struct ring *ring = rings->all; ring < rings->all + rings->count; ring++) {
		ring->end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
		if (ring_peek(rings, ring))
			heap_push(&rings->ready, entry_of(ring));
	}
}

static void drop_taken(struct rings *rings)
{
	if (!rings->first_taken)
		return;
	rings->first_taken = false;
	struct ring *ring = rings->ready.entries.items[0].pointer;
	if (ring->next_ns > ring->last_ns)
		ring->last_ns = ring->next_ns;
	ring_skip(ring);
	if (ring->position - ring->released >= RELEASE_SIZE)
		ring_release(ring);
	if (ring_peek(rings, ring))
		heap_replace_first(&rings->ready, entry_of(ring));
	else
		heap_remove_first(&rings->ready);
}

bool rings_next(struct rings *rings, struct ring_message *message)
{
	drop_taken(rings);
	const struct heap_entry *first = heap_first(&rings->ready);
	if (!first || first->key > rings->limit_ns)
		return false;
	const struct ring *ring = first->pointer;
	*message = (struct ring_message){ ring_head(ring), ring->next_size, ring->cpu };
	rings->first_taken = true;
	return true;
}

uint64_t rings_end(struct rings *rings)
{
	drop_taken(rings);
	const struct heap_entry *first = heap_first(&rings->ready);
	if (first && first->key < rings->limit_ns)
		rings->limit_ns = first->key;
	for (struct ring *ring = rings->all; ring < rings->all + rings->count; ring++) {
		if (ring->position != ring->released)
			ring_release(ring);
		/* Whatever an empty ring gets next will be stamped after this round began. */
		if (ring->position == ring->end && ring->last_ns < rings->limit_ns)
			ring->last_ns = rings->limit_ns;
	}
	return rings->limit_ns;
}
