#include "trace/process.h"

#include "base/alloc.h"
#include "base/buf.h"
#include "base/map.h"
#include "base/text.h"

enum {
	MOST_NAMED_FILES = 2,
	LONGEST_NAME = 100,  /* with all arguments */
	FEWEST_SIBLINGS = 3, /* with fewer, no file is taken to be one that they all have */
	FARTHEST_STARTER = 4,
};

void processes_init(struct processes *processes)
{
	vec_resize(&processes->by_id, 1);
	vec_resize(&processes->jobs, 1);
}

void processes_deinit(struct processes *processes)
{
	vec_foreach (process, &processes->by_id) {
		vec_deinit(&process->arguments);
		vec_deinit(&process->titles);
	}
	vec_deinit(&processes->by_id);
	vec_deinit(&processes->jobs);
	interner_deinit(&processes->texts);
}

static const char *keep(struct processes *processes, const char *text, size_t length)
{
	return length ? interned_string(&processes->texts, intern(&processes->texts, text, length))
		      : NULL;
}

/* A process that was gone before it could be looked at has at least what its parent had. */
static void inherit(struct process *process, const struct process *parent)
{
	process->cgroup = process->cgroup ?: parent->cgroup;
	if (!process->is_fork || !parent->program)
		return;
	process->program = parent->program;
	if (process->arguments.count || process->titles.count)
		return;
	process->has_all_arguments = parent->has_all_arguments;
	for (size_t i = 0; i < parent->arguments.count && i < LONGEST_NAME; i++)
		vec_push(&process->arguments, parent->arguments.items[i]);
}

static const char *find_common_title(struct processes *processes, const struct process *process)
{
	if (!process->titles.count)
		return NULL;
	const char *first = process->titles.items[0].text;
	size_t length = strlen(first);
	vec_foreach (title, &process->titles) {
		size_t same = 0, words_end = 0;
		for (; same < length && first[same] == title->text[same]; same++)
			words_end = first[same] == ' ' ? same : words_end;
		bool is_word_end =
			same == length && (!title->text[same] || title->text[same] == ' ');
		length = is_word_end ? length : words_end;
	}
	return keep(processes, first, length);
}

/* How many processes of each program have each argument, and how many there are at all. */
struct siblings {
	struct interner keys;
	VEC(uint32_t) counts;
};

static uint32_t *count_of(struct siblings *siblings, const char *program, const char *argument)
{
	const char *key[] = { program, argument };
	return vec_slot(&siblings->counts, intern(&siblings->keys, key, sizeof(key)));
}

static bool is_repeated(const struct process *process, const char *const *argument)
{
	for (const char *const *earlier = process->arguments.items; earlier < argument; earlier++)
		if (*earlier == *argument)
			return true;
	return false;
}

/*
 * The lower, the less a file tells: one that most siblings have too, and then a temporary or a
 * system one.
 */
static int worth_of(struct siblings *siblings, const struct process *process, const char *file)
{
	uint32_t all = *count_of(siblings, process->program, NULL);
	if (all >= FEWEST_SIBLINGS && *count_of(siblings, process->program, file) > all / 2)
		return 0;
	return text_starts_with(file, "/tmp/") || text_starts_with(file, "/usr/") ||
			       text_starts_with(file, "/lib")
		       ? 1
		       : 2;
}

static void add_arguments(struct buf *name, struct siblings *siblings,
			  const struct process *process)
{
	int best = 0, named = 0;
	vec_foreach (file, &process->arguments) {
		int worth = process->has_all_arguments ? 0 : worth_of(siblings, process, *file);
		best = worth > best ? worth : best;
	}
	vec_foreach (argument, &process->arguments) {
		if (process->has_all_arguments && name->size + strlen(*argument) > LONGEST_NAME) {
			buf_add_string(name, " ...");
			return;
		}
		if (process->has_all_arguments || (named < (best == 2 ? MOST_NAMED_FILES : 1) &&
						   worth_of(siblings, process, *argument) == best &&
						   !is_repeated(process, argument))) {
			buf_printf(name, " %s", *argument);
			named++;
		}
	}
}

uint32_t processes_starter_of(const struct processes *processes, uint32_t id)
{
	const struct process *all = processes->by_id.items;
	uint32_t other = 0, ancestor = id;
	for (int i = 0; i < FARTHEST_STARTER && !all[ancestor].is_command && all[ancestor].parent;
	     i++) {
		ancestor = all[ancestor].parent;
		if (!all[ancestor].program || all[ancestor].program == all[id].program)
			continue;
		if (all[ancestor].arguments.count || all[ancestor].common_title)
			return ancestor;
		other = other ?: ancestor;
	}
	return other;
}

static void find_jobs(struct processes *processes, const char *const *names)
{
	CLEANUP(interner_deinit) struct interner ids = { 0 };
	for (uint32_t id = 1; id < processes->by_id.count; id++) {
		struct process *process = &processes->by_id.items[id];
		if (!process->program)
			continue;
		struct job job = { process->program, names[id], NULL };
		uint32_t starter = process->arguments.count || process->titles.count
					   ? 0
					   : processes_starter_of(processes, id);
		if (starter)
			job.starter =
				processes->by_id.items[starter].common_title ?: names[starter];
		process->job = intern(&ids, &job, sizeof(job));
		*vec_slot(&processes->jobs, process->job) = job;
	}
}

void processes_finish(struct processes *processes)
{
	struct siblings siblings = { 0 };
	vec_foreach (process, &processes->by_id) {
		if (process->parent && process != &processes->by_id.items[process->parent])
			inherit(process, &processes->by_id.items[process->parent]);
		process->common_title = find_common_title(processes, process);
		if (process->is_fork || process->has_all_arguments)
			continue;
		++*count_of(&siblings, process->program, NULL);
		vec_foreach (file, &process->arguments)
			*count_of(&siblings, process->program, *file) +=
				!is_repeated(process, file);
	}

	AUTO_FREE const char **names = xcalloc(processes->by_id.count, sizeof(*names));
	CLEANUP(buf_deinit) struct buf name = { 0 };
	for (size_t id = 1; id < processes->by_id.count; id++, name.size = 0) {
		const struct process *process = &processes->by_id.items[id];
		buf_add_string(&name, process->program ?: "");
		add_arguments(&name, &siblings, process);
		names[id] = keep(processes, name.data, name.size);
	}
	find_jobs(processes, names);
	interner_deinit(&siblings.keys);
	vec_deinit(&siblings.counts);
}
