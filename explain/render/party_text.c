#include "explain/render/party_text.h"

enum {
	CONTAINER_ID_SIZE = 64,
	SHORT_CONTAINER_ID_SIZE = 12,
};

static void add_names(struct buf *out, const struct party *party, unsigned style)
{
	if (party->name_count > 2 && party->is_goroutine)
		buf_add_string(out, style & PARTY_ANY ? "a goroutine" : "goroutines");
	else if (party->name_count > 2)
		buf_printf(out, "%s%s..%s", style & PARTY_ANY ? "one of " : "", party->first_name,
			   party->last_name);
	else if (party->name_count == 2)
		buf_printf(out, "%s %s %s", party->first_name, style & PARTY_ANY ? "or" : "and",
			   party->last_name);
	else
		buf_add_string(out, party->first_name ?: "[unknown]");
}

void party_text_add_family(struct buf *out, const struct trace *trace, const char *merged)
{
	struct party family = { 0 };
	for (size_t i = 1; trace && i < trace->names.count; i++) {
		const char *name = trace->names.items[i].raw;
		if (strcmp(trace->names.items[i].merged, merged) != 0)
			continue;
		if (!family.name_count++ || strverscmp(name, family.first_name) < 0)
			family.first_name = name;
		if (!family.last_name || strverscmp(name, family.last_name) > 0)
			family.last_name = name;
	}
	if (family.name_count && *family.first_name)
		add_names(out, &family, family.name_count == 2 ? PARTY_ANY : PARTY_ALL);
	else
		buf_add_string(out, merged);
}

const char *party_text_of_process(const struct trace *trace, uint32_t id)
{
	const struct process *process = &trace->processes.by_id.items[id];
	return process->common_title ?: trace->processes.jobs.items[process->job].name;
}

/* Container runtimes put the container's id into the name of its cgroup. */
static const char *find_container_id(const char *cgroup)
{
	for (size_t size; cgroup && *cgroup; cgroup += size ?: 1)
		if ((size = strspn(cgroup, "0123456789abcdef")) == CONTAINER_ID_SIZE)
			return cgroup;
	return NULL;
}

static void add_ids(struct buf *notes, const struct trace *trace, const struct party *party)
{
	for (uint32_t i = 0; i < party->pid_count; i++) {
		if (!i)
			buf_printf(notes, "%s%spid%s", notes->size ? ", " : "",
				   party->has_other_pids ? "mostly " : "",
				   party->pid_count > 1 ? "s" : "");
		buf_printf(notes, "%s %u", i ? "," : "", party->pids[i]);
	}
	if (party->tid)
		buf_printf(notes, ", %s %u", party->is_goroutine ? "goroutine" : "thread",
			   party->tid);
	if (!party->pid_count && party->has_other_pids)
		buf_printf(notes, "%sseveral processes", notes->size ? ", " : "");
	const char *container =
		find_container_id(trace->processes.by_id.items[party->process].cgroup);
	if (container && party->pid_count)
		buf_printf(notes, ", container %.*s", SHORT_CONTAINER_ID_SIZE, container);
}

void party_text_add(struct buf *out, const struct trace *trace, const struct party *party,
		    unsigned style)
{
	const struct job *job = &trace->processes.jobs.items[party->job];
	const char *process = party->title ?: job->name ?: party->program;
	struct buf notes = { 0 };
	if (process && party->is_named_after_program) {
		buf_add_string(out, process);
	} else {
		add_names(out, party, style);
		if (process)
			buf_printf(&notes, "in %s", process);
	}
	add_ids(&notes, trace, party);
	if (notes.size)
		buf_printf(out, " (%s)", buf_string(&notes));
	buf_deinit(&notes);

	if (!(style & PARTY_WITH_STARTER) || !job->starter)
		return;
	buf_printf(out, ", run by %s", job->starter);
	if (party->starter_pid)
		buf_printf(out, " (pid %u)", party->starter_pid);
}
