#include "collectors/record/translate/identities.h"

#include "base/alloc.h"
#include "collectors/record/identify/command_line.h"

void identities_deinit(struct identities *identities)
{
	map_foreach (entry, &identities->by_pid)
		free(entry->pointer);
	map_deinit(&identities->by_pid);
}

static struct inspection_request request_for(const struct known_process *process)
{
	return (struct inspection_request){
		.record = { .id = process->id, .pid = process->pid, .parent = process->parent },
		.parent_pid = process->parent_pid,
		.start_stack = process->start_stack,
		.is_traced = process->is_watched,
	};
}

/* An earlier process with that pid lives on until its threads have left it. */
static struct known_process *add_process(struct identities *identities,
					 struct known_process process, uint32_t flags)
{
	process.id = ++identities->last_id;
	struct capture_record record = { .type = CAPTURE_PROCESS,
					 .process = request_for(&process).record };
	record.process.flags = flags;
	catalog_write(identities->catalog, &record);
	struct map_entry *entry = map_slot(&identities->by_pid, process.pid);
	struct known_process *earlier = entry->pointer;
	if (earlier && !earlier->threads)
		free(earlier);
	return entry->pointer = xmemdup(&process, sizeof(process));
}

void identities_leave(struct identities *identities, struct known_process *process)
{
	if (!process || --process->threads)
		return;
	if (map_get_pointer(&identities->by_pid, process->pid) == process)
		map_remove(&identities->by_pid, process->pid);
	free(process);
}

void identities_remove_parents(struct identities *identities)
{
	VEC(uint64_t) pids = { 0 };
	map_foreach (entry, &identities->by_pid)
		if (!((struct known_process *)entry->pointer)->threads)
			vec_push(&pids, entry->key);
	vec_foreach (pid, &pids) {
		free(map_get_pointer(&identities->by_pid, *pid));
		map_remove(&identities->by_pid, *pid);
	}
	vec_deinit(&pids);
}

/* Each exec moves the start of the stack. An outsider's execs and forks show in no other way. */
static bool is_another(const struct known_process *process, const struct record_thread *thread)
{
	bool is_leader = thread->identity.pid == thread->identity.tid;
	return thread->head.flags & RECORD_EXECED ||
	       (is_leader && (thread->head.flags & RECORD_FORKED ||
			      (process->leader && process->leader != thread->identity.key))) ||
	       (process->start_stack && thread->start_stack &&
		process->start_stack != thread->start_stack);
}

static struct known_process *begin_process(struct identities *identities,
					   const struct record_thread *thread,
					   const struct known_process *previous)
{
	struct known_process process = { .pid = thread->identity.pid,
					 .start_stack = thread->start_stack,
					 .is_watched = thread->head.number != RECORD_OUTSIDER };
	bool is_fork = thread->head.flags & RECORD_FORKED && thread->parent_pid != process.pid;
	const struct known_process *parent =
		is_fork ? map_get_pointer(&identities->by_pid, thread->parent_pid) : NULL;
	process.parent = parent ? parent->id : previous ? previous->parent : 0;
	process.parent_pid = parent ? parent->pid : previous ? previous->parent_pid : 0;
	struct known_process *added = add_process(identities, process, parent ? CAPTURE_FORKED : 0);

	/* After an exec, the request waits for the arguments, which come next. */
	struct inspection_request request = request_for(added);
	request.record.flags = parent ? CAPTURE_FORKED : 0;
	if (!(thread->head.flags & RECORD_EXECED))
		inspector_ask(identities->inspector, request);
	return added;
}

struct known_process *identities_join(struct identities *identities,
				      const struct record_thread *thread,
				      struct known_process *previous)
{
	if (!identities->inspector || !thread->identity.pid ||
	    thread->head.flags & RECORD_KERNEL_THREAD)
		return previous;
	struct known_process *process = map_get_pointer(&identities->by_pid, thread->identity.pid);
	if (!process || is_another(process, thread)) {
		process = begin_process(identities, thread, previous);
	} else if (!process->is_watched && thread->head.number != RECORD_OUTSIDER) {
		process->is_watched = true;
		inspector_ask(identities->inspector, request_for(process));
	}
	if (thread->identity.pid == thread->identity.tid)
		process->leader = thread->identity.key;
	process->start_stack = process->start_stack ?: thread->start_stack;
	process->threads++;
	identities_leave(identities, previous);
	return process;
}

void identities_on_arguments(struct identities *identities, struct known_process *process,
			     const struct record_arguments *arguments)
{
	struct inspection_request request = request_for(process);
	buf_add(&request.program, arguments->program,
		strnlen(arguments->program, sizeof(arguments->program)));
	buf_add(&request.command_line, arguments->bytes, arguments->head.number);
	request.folder_inode = arguments->folder_inode;
	inspector_ask(identities->inspector, request);
}

/*
 * The parent of a process that is older than the recording is only known by its pid. It is looked
 * at too, as it may be the script that ran a `sleep`, but its own parent is not.
 */
static uint32_t find_parent(struct identities *identities, const struct inspection *found)
{
	struct known_process *parent = map_get_pointer(&identities->by_pid, found->parent_pid);
	if (parent || found->is_parent || found->parent_pid <= 1 ||
	    found->parent_pid == (uint32_t)getpid())
		return parent ? parent->id : 0;
	parent = add_process(identities, (struct known_process){ .pid = found->parent_pid }, 0);
	struct inspection_request request = request_for(parent);
	request.is_parent = true;
	inspector_ask(identities->inspector, request);
	return parent->id;
}

static void restate(struct identities *identities, struct inspection *found)
{
	struct catalog *catalog = identities->catalog;
	VEC(uint32_t) arguments = { 0 };
	struct command_line words = { found->arguments.data, found->arguments.size };
	size_t position = 0;
	for (const char *word; (word = command_line_next(words, &position));)
		vec_push(&arguments, catalog_string(catalog, word));
	struct capture_process process = found->record;
	process.parent = process.parent ?: find_parent(identities, found);
	process.cgroup = catalog_string(catalog, buf_string(&found->cgroup));
	process.program = catalog_string(catalog, buf_string(&found->program));
	process.argument_count = arguments.count;
	process.arguments = arguments.items;
	catalog_write(catalog,
		      &(struct capture_record){ .type = CAPTURE_PROCESS, .process = process });
	vec_deinit(&arguments);
}

/* While a process sleeps on with one title, that is only written once. */
static void write_title(struct identities *identities, struct inspection *found)
{
	uint32_t title = catalog_string(identities->catalog, buf_string(&found->title));
	struct known_process *process = map_get_pointer(&identities->by_pid, found->record.pid);
	if (process && process->id == found->record.id) {
		if (process->title == title && !process->has_run)
			return;
		process->title = title;
	}
	catalog_write(identities->catalog,
		      &(struct capture_record){ CAPTURE_TITLE, found->time_ns,
						.title = { found->record.id, title } });
}

static void write_results(struct identities *identities)
{
	inspection_vec results = inspector_take(identities->inspector);
	vec_foreach (found, &results) {
		if (found->is_whole && found->program.size)
			restate(identities, found);
		if (found->title.size)
			write_title(identities, found);
	}
	vec_foreach (found, &results) {
		struct known_process *process =
			map_get_pointer(&identities->by_pid, found->record.pid);
		if (process)
			process->has_run = false;
		inspection_deinit(found);
	}
	vec_deinit(&results);
}

void identities_collect(struct identities *identities, bool is_last)
{
	/* At the end, a second round takes in the parents that the first has asked about. */
	for (int round = 0; identities->inspector && round <= is_last; round++) {
		if (is_last)
			inspector_catch_up(identities->inspector);
		write_results(identities);
	}
}
