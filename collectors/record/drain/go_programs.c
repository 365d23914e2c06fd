#include "collectors/record/drain/go_programs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "collectors/common/unprivileged.h"
#include "collectors/record/drain/proc.h"
#include "collectors/record/handoff/messages.h"
#include "collectors/record/handoff/unread_runtime.h"

enum {
	READ_AT_ONCE = 512 /* goroutines, which takes a few milliseconds */
};

/* A process that is a target. Most are not Go's, and have nothing but a key. */
struct go_program {
	uint64_t key;    /* of its program */
	uint64_t thread; /* the key of one of its threads */
	uint64_t probed_ns;
	struct go_scheduler scheduler;
	struct bpf_link *links[GOROUTINE_STEPS];
	int memory_fd; /* It is open until the census is over. */
	struct goroutine_list list;
};

struct go_programs {
	const struct bpf_program *probe;
	struct channel *channel;
	struct map by_pid;
	VEC(struct go_program *) unread;
	VEC(struct goroutine_message) found;
	VEC(pthread_t) removers;
};

struct go_programs *go_programs_create(const struct bpf_program *probe, struct channel *channel)
{
	struct go_programs *all = xmalloc(sizeof(*all));
	*all = (struct go_programs){ .probe = probe, .channel = channel };
	return all;
}

static void *remove_probe(void *link)
{
	bpf_link__destroy(link);
	return NULL;
}

/* The kernel takes tens of milliseconds to remove a probe, for which the drain must not wait. */
static void remove_probes(struct go_programs *all, struct go_program *program)
{
	size_t kept = 0;
	vec_foreach (remover, &all->removers)
		if (pthread_tryjoin_np(*remover, NULL))
			all->removers.items[kept++] = *remover;
	all->removers.count = kept;
	for (size_t i = 0; i < GOROUTINE_STEPS && program->links[i]; i++) {
		pthread_t remover;
		if (pthread_create(&remover, NULL, remove_probe, program->links[i]))
			remove_probe(program->links[i]);
		else
			vec_push(&all->removers, remover);
		program->links[i] = NULL;
	}
}

static void forget(struct go_programs *all, struct go_program *program)
{
	size_t kept = 0;
	vec_foreach (unread, &all->unread)
		if (*unread != program)
			all->unread.items[kept++] = *unread;
	all->unread.count = kept;
	remove_probes(all, program);
	close_fd(&program->memory_fd);
	free(program);
}

void go_programs_destroy(struct go_programs *all)
{
	if (!all)
		return;
	map_foreach (entry, &all->by_pid)
		forget(all, entry->pointer);
	vec_foreach (remover, &all->removers)
		pthread_join(*remover, NULL);
	map_deinit(&all->by_pid);
	vec_deinit(&all->unread);
	vec_deinit(&all->found);
	vec_deinit(&all->removers);
	free(all);
}

struct examination {
	int fd;
	struct go_scheduler *found;
};

static void examine(void *context)
{
	const struct examination *job = context;
	struct elf_image *image = elf_image_borrow_fd(job->fd);
	if (image)
		*job->found = go_scheduler_find(image);
	elf_image_destroy(image);
}

/* The probes are for that process alone, and on the very file that was examined. */
static bool put_probes(struct go_programs *all, struct go_program *program, uint32_t pid, int fd)
{
	const struct go_scheduler *scheduler = &program->scheduler;
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	for (size_t step = 0; step < GOROUTINE_STEPS; step++) {
		LIBBPF_OPTS(bpf_uprobe_opts, options,
			    .bpf_cookie = goroutine_cookie(step, scheduler->layout.number));
		program->links[step] = bpf_program__attach_uprobe_opts(
			all->probe, (pid_t)pid, path, scheduler->probe_offsets[step], &options);
		if (program->links[step])
			continue;
		AUTO_FREE char *trouble = xasprintf("cannot be probed (%s)", strerror(errno));
		if (errno != ESRCH)
			unread_runtime_note(scheduler->version, trouble);
		remove_probes(all, program);
		return false;
	}
	return true;
}

static void meet(struct go_programs *all, struct go_program *program,
		 const struct record_thread *thread)
{
	uint32_t pid = thread->identity.pid;
	AUTO_FREE char *path = xasprintf("/proc/%u/exe", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct proc_facts facts;
	if (fd < 0 || !proc_read_facts(pid, &facts) || facts.start_stack != thread->start_stack)
		return;
	unprivileged_read(examine, &(struct examination){ fd, &program->scheduler });
	if (*program->scheduler.version && !program->scheduler.is_known)
		unread_runtime_note(program->scheduler.version,
				    "is not a version whose goroutines wakechain can follow");
	if (!program->scheduler.is_known || !put_probes(all, program, pid, fd))
		return;
	program->probed_ns = monotonic_ns();
	program->memory_fd = proc_open_memory(pid);
	program->list =
		(struct goroutine_list){ &program->scheduler,
					 { proc_read_opened_memory, &program->memory_fd },
					 .bias = facts.start_code - program->scheduler.code_start };
	vec_push(&all->unread, program);
}

void go_programs_on_thread(struct go_programs *all, const struct record_thread *thread)
{
	if (!all || thread->head.number != RECORD_TARGET)
		return;
	uint32_t pid = thread->identity.pid;
	struct go_program *program = map_get_pointer(&all->by_pid, pid);
	if (program && program->key == thread->program)
		return;
	/* Go forks only to run another program, and a thread that is exiting has none. */
	if (!thread->start_stack || thread->identity.tid != pid ||
	    thread->head.flags & RECORD_FORKED)
		return;
	go_programs_on_exit(all, pid);
	program = map_slot(&all->by_pid, pid)->pointer = xmalloc(sizeof(*program));
	*program = (struct go_program){ thread->program, thread->identity.key, .memory_fd = -1 };
	meet(all, program, thread);
}

void go_programs_on_exit(struct go_programs *all, uint32_t pid)
{
	struct go_program *program = all ? map_get_pointer(&all->by_pid, pid) : NULL;
	if (!program)
		return;
	forget(all, program);
	map_remove(&all->by_pid, pid);
}

static void read_goroutines(void *context)
{
	struct go_programs *all = context;
	for (int i = 0; i < READ_AT_ONCE && all->unread.count; i++) {
		struct go_program *program = *vec_last(&all->unread);
		struct goroutine_message message = { program->thread,
						     .since_ns = program->probed_ns };
		if (!goroutine_list_next(&program->list, &message.goroutine)) {
			close_fd(&program->memory_fd);
			all->unread.count--;
		} else if (message.goroutine.number) {
			vec_push(&all->found, message);
		}
	}
}

bool go_programs_read_some(struct go_programs *all)
{
	if (!all || !all->unread.count)
		return false;
	unprivileged_read(read_goroutines, all);
	return true;
}

void go_programs_send_found(struct go_programs *all)
{
	if (!all)
		return;
	vec_foreach (message, &all->found)
		channel_send(all->channel, MESSAGE_GOROUTINE, 0, message,
			     offsetof(struct goroutine_message, goroutine.addresses) +
				     message->goroutine.depth * sizeof(__u64));
	all->found.count = 0;
	channel_flush(all->channel);
}
