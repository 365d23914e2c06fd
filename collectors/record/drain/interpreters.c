#include "collectors/record/drain/interpreters.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "collectors/common/unprivileged.h"
#include "collectors/record/drain/proc.h"
#include "collectors/record/handoff/unread_runtime.h"
#include "runtimes/memory_walk.h"
#include "runtimes/runtimes.h"

/* This is longer than PROGRAM_MEMORY_NS, after which an exec wakes the drain again. */
#define STARTING_NS (2500 * NS_PER_MS)

struct interpreters {
	struct interpreter *table;
	struct record_control *control;
	struct channel *channel;
	uint32_t holds[INTERPRETER_SLOTS];
	uint64_t starting_until_ns;
	struct memory_walk *walker; /* It is made when it is first needed. */
};

struct interpreters *interpreters_create(struct interpreter *table, struct record_control *control,
					 struct channel *channel)
{
	struct interpreters *all = xmalloc(sizeof(*all));
	*all = (struct interpreters){ .table = table, .control = control, .channel = channel };
	return all;
}

void interpreters_destroy(struct interpreters *all)
{
	if (!all)
		return;
	memory_walk_destroy(all->walker);
	free(all);
}

static void examine(void *context)
{
	struct code_file *file = context;
	struct elf_image *image = elf_image_borrow_fd(file->fd);
	if (image)
		runtimes_examine(image, &file->interpreter);
	elf_image_destroy(image);
}

/* If a program and a library both have one, the program's comes first and is the one in use. */
static const struct mapping *find_evaluator(const struct address_space *space)
{
	const struct mapping *found = NULL;
	vec_foreach (mapping, &space->mappings) {
		struct code_file *file = mapping->file;
		if (!file->is_examined && file->description.kind == CAPTURE_FILE_ELF &&
		    runtimes_may_interpret(file->description.path))
			unprivileged_read(examine, file);
		file->is_examined = true;
		if (!found && file->description.kind == CAPTURE_FILE_ELF &&
		    file->interpreter.runtime &&
		    file->interpreter.evaluator_offset - mapping->offset <
			    mapping->end - mapping->start)
			found = mapping;
	}
	return found;
}

/* Returns the slot that has this program, plus 1; or 0. For program 0 that is a free slot. */
static uint32_t find_slot(const struct interpreters *all, uint64_t home, uint64_t program)
{
	for (uint32_t probe = 0; probe < INTERPRETER_PROBES; probe++)
		if (all->table[(home + probe) % INTERPRETER_SLOTS].program == program)
			return (home + probe) % INTERPRETER_SLOTS + 1;
	return 0;
}

static uint64_t bias_of(const struct mapping *mapping)
{
	const struct interpreter_file *file = &mapping->file->interpreter;
	return mapping->start - mapping->offset + file->evaluator_offset - file->evaluator;
}

static void hand_over_memory(struct code_file *jit, const struct mapping *mapping)
{
	if (!jit || jit->interpreter.runtime)
		return;
	jit->interpreter = mapping->file->interpreter;
	jit->interpreter.description.bias = bias_of(mapping);
	jit->memory_fd = proc_open_memory(jit->description.pid);
}

static uint32_t install(struct interpreters *all, uint64_t program, const struct mapping *mapping)
{
	const struct interpreter_file *file = &mapping->file->interpreter;
	uint32_t slot = find_slot(all, program, 0);
	if (!slot) {
		unread_runtime_note(file->version, "runs in too many programs at once");
		return 0;
	}
	struct interpreter *entry = &all->table[slot - 1];
	*entry = file->description;
	entry->bias = bias_of(mapping);
	__atomic_store_n(&entry->program, program, __ATOMIC_RELEASE);
	all->control->has_interpreters = true;
	if (all->control->recording)
		all->starting_until_ns = monotonic_ns() + STARTING_NS;
	return slot;
}

void interpreters_update(struct interpreters *all, uint32_t *slot, uint64_t program,
			 const struct address_space *space, struct code_file *jit)
{
	if (!all)
		return;
	const struct mapping *mapping = space ? find_evaluator(space) : NULL;
	const struct interpreter_file *file = mapping ? &mapping->file->interpreter : NULL;
	if (file && !file->description.kind)
		unread_runtime_note(file->version, UNKNOWN_VERSION);
	else if (file && file->runtime->machine)
		hand_over_memory(jit, mapping);
	if (file && (!file->description.kind || file->runtime->machine))
		mapping = NULL;
	uint32_t old = *slot;
	*slot = mapping && program
			? find_slot(all, program, program) ?: install(all, program, mapping)
			: 0;
	if (*slot)
		all->holds[*slot - 1]++;
	if (old && !--all->holds[old - 1])
		all->table[old - 1].program = 0;
}

struct sleeper_walk {
	struct interpreters *all;
	struct sleeper *sleeper;
	const struct interpreter *interpreter;
	int memory_fd;
};

static bool read_memory(void *context, void *to, size_t size, uint64_t address)
{
	struct sleeper_walk *job = context;
	return proc_read_opened_memory(&job->memory_fd, to, size, address);
}

static void send_meaning(void *context, const struct record_head *message, size_t size)
{
	const struct sleeper_walk *job = context;
	channel_send(job->all->channel, message->kind, 0, message, size);
}

static void walk_sleeper(void *context)
{
	struct sleeper_walk *job = context;
	const struct record_census *census = &job->sleeper->census;
	struct walked_thread thread = { .interpreter = job->interpreter,
					.thread_pointer = census->thread_pointer,
					.futex = census->futex,
					.now_ns = monotonic_ns(),
					.epoch = job->all->control->epoch,
					.pid = census->thread.identity.pid,
					.tid = census->thread.inner_tid,
					.read = read_memory,
					.send = send_meaning,
					.context = job,
					.is_first_thread = census->thread.identity.pid ==
							   census->thread.identity.tid };
	job->sleeper->interpreted =
		memory_walk_frames(job->all->walker, &thread, &job->sleeper->mutex_owner);
}

void interpreters_read_sleeper(struct interpreters *all, struct sleeper *sleeper)
{
	const struct record_thread *thread = &sleeper->census.thread;
	uint32_t slot = all && sleeper->census.user.pc
				? find_slot(all, thread->program, thread->program)
				: 0;
	if (!slot)
		return;
	AUTO_CLOSE int memory_fd = proc_open_memory(thread->identity.tid);
	all->walker = all->walker ?: memory_walk_create();
	unprivileged_read(walk_sleeper,
			  &(struct sleeper_walk){ all, sleeper, &all->table[slot - 1], memory_fd });
}

bool interpreters_are_starting(const struct interpreters *all, uint64_t now_ns)
{
	return all && now_ns < all->starting_until_ns;
}
