#include "collectors/record/drain/census.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "collectors/common/loader.h"
#include "collectors/record/drain/proc.h"

enum {
	READ_SIZE = 4 * RECORD_PAGE_SIZE
};

int census_take(int link_fd, void (*found)(void *context, const struct record_census *census),
		void *context, struct error *err)
{
	AUTO_CLOSE int fd = bpf_iter_create(link_fd);
	if (fd < 0)
		return loader_error("list the threads", err);
	/* Threads are taken one at a time, so that a stack is read just after its registers. */
	struct record_census census;
	for (size_t have = 0;;) {
		ssize_t size = read(fd, (char *)&census + have, sizeof(census) - have);
		if (size == 0)
			return 0;
		if (size < 0 && errno != EAGAIN && errno != EINTR)
			return error_errno(err, "cannot list the threads");
		have += size > 0 ? size : 0;
		if (have == sizeof(census)) {
			found(context, &census);
			have = 0;
		}
	}
}

static void read_stack(struct snapshot *snapshot, uint32_t tid)
{
	uint64_t address = snapshot->user.sp, top = snapshot->user.stack_top;
	uint64_t end = record_stack_end(address, top);
	while (address < end) {
		char bytes[READ_SIZE];
		size_t wanted = end - address < sizeof(bytes) ? end - address : sizeof(bytes);
		ssize_t size = proc_read_memory(tid, address, bytes, wanted);
		if (size <= 0)
			break;
		snapshot_add(snapshot, address, bytes, size);
		address += size;
	}
	snapshot_seal(snapshot);
}

/* BPF cannot read another process's memory, so it says only where futex_waitv's list is. */
static void read_futexes(struct record_census *census)
{
	struct record_object *object = &census->object;
	ssize_t size = (ssize_t)record_futexes_size(census->futex_count);
	object->head =
		(struct record_head){ .flags = RECORD_FUTEXES, .number = census->futex_count };
	if (proc_read_memory(census->thread.identity.tid, census->futex_list, object->futexes,
			     size) == size)
		object->key = record_futexes_key(object, 0);
}

struct sleeper *census_read_sleeper(const struct record_census *census)
{
	struct sleeper *sleeper = xcalloc(1, sizeof(*sleeper));
	sleeper->census = *census;
	uint32_t tid = census->thread.identity.tid, words[RECORD_MUTEX_WORDS];
	if (census->user.pc) {
		snapshot_begin(&sleeper->snapshot, &census->user);
		read_stack(&sleeper->snapshot, tid);
	}
	if (census->futex && record_may_be_mutex(census->futex_operation, census->futex_expected) &&
	    proc_read_memory(tid, census->futex, words, sizeof(words)) == sizeof(words))
		sleeper->mutex_owner = record_mutex_owner(words);
	if (census->futex_list)
		read_futexes(&sleeper->census);
	sleeper->read_ns = monotonic_ns();
	return sleeper;
}
