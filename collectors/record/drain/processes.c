#include "collectors/record/drain/processes.h"

#include "base/alloc.h"
#include "base/map.h"
#include "collectors/record/drain/proc.h"
#include "collectors/record/handoff/address_space.h"
#include "collectors/record/handoff/messages.h"

struct process {
	uint32_t pid, inner_pid, parent_pid;
	uint32_t tid; /* This is one of its threads that was alive lately. */
	uint32_t threads;
	uint64_t program; /* This is 0 from an exec until BPF has told of that. */
	uint32_t interpreter_slot;
	/* /proc was no help, as for a thread that was exiting. The next thread may do better. */
	bool unread;
	struct address_space *space;
	/* This is the space as it was last sent. Its files count it among their live mappings. */
	struct address_space *published;
	/* The process counts as one mapping of this, since a jitdump may come before any code. */
	struct jit_file *jit;
	struct processes *all;
};

struct processes {
	struct mapped_files *files;
	struct channel *channel;
	struct interpreters *interpreters;
	struct go_programs *go_programs;
	struct map by_pid;
	struct map pid_by_thread;
};

struct processes *processes_create(struct mapped_files *files, struct channel *channel,
				   struct interpreters *interpreters,
				   struct go_programs *go_programs)
{
	struct processes *processes = xmalloc(sizeof(*processes));
	*processes = (struct processes){ files, channel, interpreters, .go_programs = go_programs };
	return processes;
}

/* Forgets the program that the process was running, and takes `space` over. */
static void restart(struct process *process, struct address_space *space)
{
	if (process->jit) {
		jit_file_end(process->jit);
		process->jit->code.mappings--;
	}
	process->jit = NULL;
	process->unread = false;
	address_space_release(process->space);
	process->space = space;
}

static void set_published(struct process *process, struct address_space *space)
{
	if (space)
		vec_foreach (mapping, &space->mappings)
			mapping->file->live_mappings++;
	if (process->published)
		vec_foreach (mapping, &process->published->mappings)
			mapping->file->live_mappings--;
	address_space_release(process->published);
	process->published = space ? address_space_share(space) : NULL;
}

void processes_destroy(struct processes *processes)
{
	if (!processes)
		return;
	map_foreach (entry, &processes->by_pid) {
		restart(entry->pointer, NULL);
		set_published(entry->pointer, NULL);
		free(entry->pointer);
	}
	map_deinit(&processes->by_pid);
	map_deinit(&processes->pid_by_thread);
	free(processes);
}

static void find_interpreter(struct process *process)
{
	interpreters_update(process->all->interpreters, &process->interpreter_slot,
			    process->program, process->space,
			    process->jit ? &process->jit->code : NULL);
}

static void publish(struct process *process)
{
	find_interpreter(process);
	set_published(process, process->space);
	struct space_message message = { process->pid, process->space
							       ? address_space_share(process->space)
							       : NULL };
	channel_send(process->all->channel, MESSAGE_SPACE, 0, &message, sizeof(message));
}

static struct jit_file *jit_of(struct process *process)
{
	if (!process->jit) {
		process->jit = mapped_files_add_jit(process->all->files, process->pid,
						    process->inner_pid ?: process->pid);
		process->jit->code.mappings++;
	}
	return process->jit;
}

static bool add_mapping(struct process *process, const struct mapping_report *report)
{
	struct mapped_files *files = process->all->files;
	if (mapping_report_is_jitdump(report)) {
		mapped_files_add_jitdump(files, jit_of(process), report);
		return false;
	}
	bool anonymous = mapping_report_is_anonymous(report);
	struct mapping mapping = {
		.start = report->start,
		.end = report->end,
		.offset = anonymous ? report->start : report->offset,
		.file = anonymous ? &jit_of(process)->code : mapped_files_find(files, report),
	};
	return address_space_map(&process->space, &mapping);
}

static void add_listed_mapping(void *process, const struct mapping_report *report)
{
	add_mapping(process, report);
}

static void read_mappings(struct process *process)
{
	if (!proc_read_mappings(process->pid, process->tid, add_listed_mapping, process))
		proc_read_mappings(process->pid, process->pid, add_listed_mapping, process);
}

static struct process *add_process(struct processes *processes, uint32_t pid)
{
	struct process *process = xmalloc(sizeof(*process));
	*process = (struct process){ .pid = pid, .tid = pid, .all = processes };
	process->space = address_space_create();
	map_slot(&processes->by_pid, pid)->pointer = process;
	return process;
}

void processes_expect(struct processes *processes, uint32_t pid)
{
	add_process(processes, pid);
}

/*
 * Reads the mappings of a process that was already running. /proc shows the present, which is of no
 * use if the process has run another program since the event. An exec moves the start of the stack,
 * so comparing that tells.
 */
static void meet(struct process *process, const struct record_thread *thread)
{
	struct proc_facts facts;
	restart(process, address_space_create());
	read_mappings(process);
	bool alive = proc_read_facts(process->tid, &facts) || proc_read_facts(process->pid, &facts);
	if (alive && facts.start_stack && facts.start_stack == thread->start_stack)
		return;
	restart(process, address_space_create());
	process->unread = true;
}

/* A child has its parent's files, but from now on the two generate different code. */
static void inherit(struct process *process, const struct process *parent)
{
	restart(process, address_space_share(parent->space));
	vec_foreach (mapping, &parent->space->mappings) {
		if (mapping->file->description.kind != CAPTURE_FILE_JIT)
			continue;
		struct mapping own = *mapping;
		own.file = &jit_of(process)->code;
		address_space_map(&process->space, &own);
	}
}

void processes_on_thread(struct processes *processes, const struct record_thread *thread)
{
	uint32_t pid = thread->identity.pid;
	if (thread->head.number == RECORD_OUTSIDER || !pid ||
	    (thread->head.flags & RECORD_KERNEL_THREAD))
		return;
	go_programs_on_thread(processes->go_programs, thread);
	struct process *process = map_get_pointer(&processes->by_pid, pid);
	bool forked = (thread->head.flags & RECORD_FORKED) && thread->parent_pid != pid;
	bool fresh = !process || forked || process->unread;
	if (!process)
		process = add_process(processes, pid);
	process->inner_pid = thread->inner_pid;
	process->tid = thread->identity.tid;
	if (forked)
		process->parent_pid = thread->parent_pid;
	struct map_entry *member = map_slot(&processes->pid_by_thread, thread->identity.key);
	if (!member->value)
		process->threads++;
	member->value = pid;
	bool has_execed = process->program != thread->program;
	process->program = thread->program;
	if (has_execed && !fresh)
		find_interpreter(process);
	if (!fresh)
		return;

	const struct process *parent = map_get_pointer(&processes->by_pid, thread->parent_pid);
	if (forked && parent && !parent->unread)
		inherit(process, parent);
	else
		meet(process, thread);
	publish(process);
}

void processes_on_gone(struct processes *processes, uint64_t thread_key)
{
	uint32_t pid = map_get(&processes->pid_by_thread, thread_key);
	struct process *process = map_get_pointer(&processes->by_pid, pid);
	map_remove(&processes->pid_by_thread, thread_key);
	if (!process || --process->threads)
		return;
	restart(process, NULL);
	publish(process);
	go_programs_on_exit(processes->go_programs, pid);
	map_remove(&processes->by_pid, pid);
	free(process);
}

void processes_on_sideband(struct processes *processes, const struct sideband_event *event)
{
	struct process *process = map_get_pointer(&processes->by_pid, event->mapping.pid);
	if (!process)
		return;
	if (event->kind == SIDEBAND_EXEC) {
		restart(process, address_space_create());
		process->program = 0;
	}
	struct mapping_report report = event->mapping;
	report.parent_pid = process->parent_pid;
	if (event->kind == SIDEBAND_EXEC || add_mapping(process, &report))
		publish(process);
}

void processes_reread(struct processes *processes)
{
	map_foreach (entry, &processes->by_pid) {
		struct process *process = entry->pointer;
		address_space_release(process->space);
		process->space = address_space_create();
		read_mappings(process);
		publish(process);
	}
}
