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

/*
 * Items are taken one at a time. So a stack is read just after its registers, and the kernel never
 * runs a program twice for one task, as it does when its buffer is full.
 */
int census_iterate(int link_fd, size_t item_size, census_visitor *found, void *context,
		   struct error *err)
{
	AUTO_CLOSE int fd = bpf_iter_create(link_fd);
	if (fd < 0)
		return loader_error("list the threads", err);
	AUTO_FREE char *item = xmalloc(item_size);
	for (size_t have = 0;;) {
		ssize_t size = read(fd, item + have, item_size - have);
		if (size == 0)
			return 0;
		if (size < 0 && errno != EAGAIN && errno != EINTR)
			return error_errno(err, "cannot list the threads");
		have += size > 0 ? size : 0;
		if (have == item_size) {
			found(context, item);
			have = 0;
		}
	}
}

int census_take(const struct probes *probes, enum record_pass pass, census_visitor *found,
		void *context, struct error *err)
{
	probes->control->pass = pass;
	return census_iterate(probes->census_fd, sizeof(struct record_census), found, context, err);
}

void census_read_polled_file(const struct probes *probes, const struct record_census *census)
{
	int fd;
	if (census->poll_list && !census->object.key &&
	    proc_read_memory(census->thread.identity.tid, census->poll_list, &fd, sizeof(fd)) ==
		    sizeof(fd))
		bpf_map_update_elem(probes->polled_files_fd, &census->thread.identity.key,
				    &(struct record_polled){ census->switches, (uint32_t)fd },
				    BPF_ANY);
}

uint32_t census_read_mutex_owner(const struct record_census *census)
{
	uint32_t words[RECORD_MUTEX_WORDS];
	if (census->futex && record_may_be_mutex(census->futex_operation, census->futex_expected) &&
	    proc_read_memory(census->thread.identity.tid, census->futex, words, sizeof(words)) ==
		    sizeof(words))
		return record_mutex_owner(words);
	return 0;
}

static void read_bytes(struct snapshot *snapshot, uint32_t tid, uint64_t address, uint64_t end)
{
	while (address < end) {
		char bytes[READ_SIZE];
		size_t wanted = end - address < sizeof(bytes) ? end - address : sizeof(bytes);
		ssize_t size = proc_read_memory(tid, address, bytes, wanted);
		if (size <= 0)
			break;
		snapshot_add(snapshot, address, bytes, size);
		address += size;
	}
}

static void read_stack(struct snapshot *snapshot, uint32_t tid)
{
	uint64_t sp = snapshot->user.sp, top = snapshot->user.stack_top;
	read_bytes(snapshot, tid, sp, record_stack_end(sp, top));
	read_bytes(snapshot, tid, record_stack_top_start(sp, top) ?: top, top);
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

struct sleeper *census_read_sleeper(const struct record_census *census,
				    struct interpreters *interpreters)
{
	struct sleeper *sleeper = xcalloc(1, sizeof(*sleeper));
	sleeper->census = *census;
	if (census->user.pc) {
		snapshot_begin(&sleeper->snapshot, &census->user);
		read_stack(&sleeper->snapshot, census->thread.identity.tid);
	}
	sleeper->mutex_owner = census_read_mutex_owner(census);
	interpreters_read_sleeper(interpreters, sleeper);
	if (census->futex_list)
		read_futexes(&sleeper->census);
	sleeper->read_ns = monotonic_ns();
	return sleeper;
}
