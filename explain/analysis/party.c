#include "explain/analysis/party.h"

#include "base/alloc.h"
#include "base/text.h"

enum {
	LONGEST_THREAD_NAME = 15, /* the kernel cuts the rest off */
	MOST_TITLES_TRIED = 64,   /* around a moment, in either direction */
};

static bool is_most(uint64_t ns, uint64_t whole_ns)
{
	return ns > whole_ns / 2;
}

static bool is_nearly_all(uint64_t ns, uint64_t whole_ns)
{
	return ns >= whole_ns - whole_ns / 50;
}

/* Sums the appearances by each of the things that a party tells. */
struct tallies {
	struct shares names, pids, processes, jobs, programs, titles, kinds, starters, threads;
	struct interner texts; /* gives ids to programs and titles */
};

static void tallies_each(struct tallies *tallies, void (*apply)(struct shares *))
{
	struct shares *all[] = { &tallies->names, &tallies->pids,     &tallies->processes,
				 &tallies->jobs,  &tallies->programs, &tallies->titles,
				 &tallies->kinds, &tallies->starters, &tallies->threads };
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		apply(all[i]);
}

static uint32_t id_of_text(struct tallies *tallies, const char *text)
{
	return text ? intern(&tallies->texts, &text, sizeof(text)) : 0;
}

static const char *text_of_id(const struct tallies *tallies, uint32_t id)
{
	return *(const char *const *)interned_data(&tallies->texts, id);
}

static size_t first_title_from(const struct process *process, uint64_t time_ns)
{
	size_t low = 0, high = process->titles.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (process->titles.items[middle].time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * Titles change faster than the recorder looks. So it takes the nearest look at which the thread
 * was doing just what it was at this moment, which for a long sleep is a look during that very
 * sleep.
 */
static const char *title_at(const struct trace *trace, const struct process *process,
			    const struct appearance *appearance)
{
	if (!appearance->span)
		return NULL;
	const struct span_kind *kind = span_kind(trace, appearance->span);
	size_t after = first_title_from(process, appearance->time_ns);
	for (size_t step = 0; step < (size_t)2 * MOST_TITLES_TRIED; step++) {
		size_t index = step % 2 ? after + step / 2 : after - 1 - step / 2;
		if (index >= process->titles.count)
			continue;
		const struct title *title = &process->titles.items[index];
		const struct span *span =
			thread_span_at(&trace->threads.items[appearance->thread], title->time_ns);
		if (span == appearance->span || (span && step > 1 && kind->state == SPAN_ASLEEP &&
						 span_kind(trace, span)->state == SPAN_ASLEEP &&
						 span_kind(trace, span)->stack == kind->stack))
			return title->text;
	}
	return NULL;
}

static void add_appearance(struct tallies *tallies, const struct trace *trace,
			   const struct appearance *appearance)
{
	const struct thread *thread = &trace->threads.items[appearance->thread];
	uint32_t id = thread_process_at(thread, appearance->time_ns);
	const struct process *process = &trace->processes.by_id.items[id];
	uint64_t ns = appearance->ns;
	shares_add(&tallies->names, thread_name_at(trace, thread, appearance->time_ns), ns);
	shares_add(&tallies->pids, thread->flags & THREAD_KERNEL ? 0 : thread->pid, ns);
	shares_add(&tallies->processes, id, ns);
	shares_add(&tallies->starters,
		   trace->processes.by_id.items[processes_starter_of(&trace->processes, id)].pid,
		   ns);
	shares_add(&tallies->threads, appearance->thread, ns);
	shares_add(&tallies->jobs, process->job, ns);
	shares_add(&tallies->programs, id_of_text(tallies, process->program), ns);
	const char *title = process->titles.count ? title_at(trace, process, appearance) : NULL;
	if (title)
		shares_add(&tallies->titles, id_of_text(tallies, title), ns);
	if (appearance->span)
		shares_add(&tallies->kinds, appearance->span->kind, ns);
}

static void choose_names(struct party *party, const struct trace *trace, const struct shares *names)
{
	bool has_one = is_nearly_all(shares_top(names).ns, party->ns);
	vec_foreach (portion, &names->portions) {
		const char *name = portion->id ? trace->names.items[portion->id].raw : "[unknown]";
		if (!party->name_count++ || strverscmp(name, party->first_name) < 0)
			party->first_name = name;
		if (!party->last_name || strverscmp(name, party->last_name) > 0)
			party->last_name = name;
		if (has_one)
			break;
	}
}

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void choose_pids(struct party *party, const struct shares *pids)
{
	uint64_t ns = 0;
	vec_foreach (portion, &pids->portions) {
		if (!portion->id || party->pid_count == PARTY_MAX_PIDS ||
		    is_nearly_all(ns, party->ns) ||
		    (is_most(ns, party->ns) && portion->ns < party->ns / 8))
			break;
		party->pids[party->pid_count++] = portion->id;
		ns += portion->ns;
	}
	party->has_other_pids = party->pid_count && !is_nearly_all(ns, party->ns);
	if (ns < party->ns - party->ns / 8 && !is_most(shares_top(pids).ns, party->ns))
		party->pid_count = 0;
	vec_qsort(party->pids, party->pid_count, sizeof(*party->pids), compare_ids);
}

/* Returns the lasting part of a title, if that is the same in processes with most of the time. */
static const char *shared_title(const struct trace *trace, const struct tallies *tallies,
				uint64_t whole_ns)
{
	CLEANUP(map_deinit) struct map ns_by_title = { 0 };
	vec_foreach (portion, &tallies->processes.portions) {
		const char *title = trace->processes.by_id.items[portion->id].common_title;
		if (title && is_most(map_slot(&ns_by_title, (uintptr_t)title)->value += portion->ns,
				     whole_ns))
			return title;
	}
	return NULL;
}

static const char *choose_title(const struct trace *trace, const struct tallies *tallies,
				uint64_t whole_ns)
{
	uint64_t titled_ns = 0;
	vec_foreach (portion, &tallies->titles.portions)
		titled_ns += portion->ns;
	struct portion top = shares_top(&tallies->titles);
	if (titled_ns > whole_ns / 4 && is_most(top.ns, titled_ns))
		return text_of_id(tallies, top.id);
	return shared_title(trace, tallies, whole_ns);
}

/* A thread starts with the name of its program's file or of its script, or the start of a title. */
static bool is_name_of(const struct trace *trace, const struct party *party, const char *name)
{
	const struct process *process = &trace->processes.by_id.items[party->process];
	vec_foreach (argument, &process->arguments)
		if (strncmp(basename(*argument), name, LONGEST_THREAD_NAME) == 0)
			return true;
	return text_starts_with(party->program, name) || text_starts_with(name, party->program) ||
	       (party->title && text_starts_with(party->title, name));
}

struct party party_find(const struct trace *trace, const appearance_vec *appearances)
{
	struct party party = { 0 };
	struct tallies tallies = { 0 };
	vec_foreach (appearance, appearances) {
		add_appearance(&tallies, trace, appearance);
		party.ns += appearance->ns;
	}
	tallies_each(&tallies, shares_rank);
	choose_names(&party, trace, &tallies.names);
	choose_pids(&party, &tallies.pids);
	const struct thread *busiest = &trace->threads.items[shares_top(&tallies.threads).id];
	if (party.pid_count && !thread_is_first(busiest) &&
	    is_nearly_all(shares_top(&tallies.threads).ns, party.ns))
		party.tid = busiest->tid;
	party.is_goroutine = busiest->flags & THREAD_GOROUTINE;
	party.process = shares_top(&tallies.processes).id;
	party.title = choose_title(trace, &tallies, party.ns);
	struct portion job = shares_top(&tallies.jobs), program = shares_top(&tallies.programs);
	party.job = is_most(job.ns, party.ns) ? job.id : 0;
	party.program = is_most(program.ns, party.ns) ? text_of_id(&tallies, program.id) : NULL;
	party.starter_pid = is_nearly_all(shares_top(&tallies.starters).ns, party.ns)
				    ? shares_top(&tallies.starters).id
				    : 0;
	party.is_named_after_program = party.program && party.name_count == 1 &&
				       is_name_of(trace, &party, party.first_name);
	vec_foreach (appearance, appearances) {
		const struct thread *thread = &trace->threads.items[appearance->thread];
		party.is_newborn |= thread->parent && thread_is_first(thread) &&
				    thread_process_at(thread, appearance->time_ns) == party.process;
		party.has_ended |= !appearance->span && thread->flags & THREAD_EXITED;
		if (!party.span && appearance->span &&
		    appearance->span->kind == shares_top(&tallies.kinds).id)
			party.span = appearance->span;
	}
	tallies_each(&tallies, shares_deinit);
	interner_deinit(&tallies.texts);
	return party;
}
