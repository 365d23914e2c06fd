#include "sources/perf/source.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/names.h"
#include "sources/perf/diagnose.h"
#include "sources/perf/frame.h"
#include "sources/perf/reader.h"

/* What is known of a thread id. */
struct task {
	uint32_t name;            /* from the last payload that had it, or 0 */
	enum perf_kind last_wake; /* the last report of a wake that may be reported again, or 0 */
	uint64_t last_wake_ns;
};

struct source {
	struct perf_reader *reader;
	struct events *events;
	struct diagnosis diagnosis;
	struct map task_indexes;
	VEC(struct task) tasks;
	VEC(uint32_t) frames; /* the engine's, by the reader's id */
	VEC(uint32_t) stack;
	struct buf text;
};

static void source_deinit(struct source *source)
{
	perf_reader_close(source->reader);
	diagnosis_deinit(&source->diagnosis);
	map_deinit(&source->task_indexes);
	vec_deinit(&source->tasks);
	vec_deinit(&source->frames);
	vec_deinit(&source->stack);
	buf_deinit(&source->text);
}

static struct task *task_of(struct source *source, int32_t tid)
{
	struct map_entry *index = map_slot(&source->task_indexes, tid);
	if (!index->value) {
		vec_push(&source->tasks, (struct task){ 0 });
		index->value = source->tasks.count;
	}
	return &source->tasks.items[index->value - 1];
}

static void add_unnamed(struct buf *out, struct slice module)
{
	if (!slice_starts(module, "["))
		module = slice_basename(module);
	bool bracketed = slice_starts(module, "[");
	if (slice_empty(module))
		module = slice_of("unknown");
	buf_add_string(out, bracketed ? "" : "[");
	name_add_frame(out, module.start, slice_size(module));
	buf_add_string(out, bracketed ? "" : "]");
}

/* "file.c:12", or "" where perf knew no line and printed "??:0" or an address. */
static char *source_line(struct slice text)
{
	text.end = slice_find(text, " (discriminator ") ?: text.end;
	struct slice file = text;
	uint64_t line;
	bool known = slice_take_last_number(&file, &line) && line && slice_ends(file, ":");
	return xstrndup(text.start, known ? slice_size(text) : 0);
}

static uint32_t define_frame(struct source *source, uint32_t id)
{
	struct perf_frame frame = perf_reader_frame(source->reader, id);
	struct buf *text = &source->text;
	text->size = 0;
	if (slice_empty(frame.symbol))
		add_unnamed(text, frame.module);
	else
		name_add_frame(
			text, frame.symbol.start,
			name_without_arguments(frame.symbol.start, slice_size(frame.symbol)));

	AUTO_FREE char *line = source_line(frame.source);
	uint32_t flags = (frame_in_kernel(&frame) ? FRAME_KERNEL : 0) |
			 (slice_empty(frame.symbol) ? FRAME_UNNAMED : 0);
	return events_frame(source->events, (struct frame){ buf_string(text), line, flags });
}

static uint32_t stack_of(struct source *source, const struct perf_record *record)
{
	/* Without a call graph, a scheduler event's own address is just the tracepoint's. */
	if (!record->has_stack && record->kind != PERF_CPU_SAMPLE)
		return 0;
	size_t count = record->frame_count;
	vec_reserve(&source->stack, count);
	for (size_t i = 0; i < count; i++) {
		uint32_t *frame = vec_slot(&source->frames, record->frames[i]);
		if (!*frame)
			*frame = define_frame(source, record->frames[i]);
		source->stack.items[i] = *frame;
	}
	return count ? events_stack(source->events, source->stack.items, count) : 0;
}

static struct slice name_text(struct source *source, uint32_t name)
{
	return slice_of(name ? events_trace(source->events)->names.items[name].raw : "");
}

/* Renames `thread` as a payload has it. */
static uint32_t named(struct source *source, uint32_t thread, struct perf_task shown)
{
	if (thread == THREAD_IDLE)
		return thread;
	struct task *task = task_of(source, shown.tid);
	if (!task->name || !slice_equal(name_text(source, task->name), shown.name))
		task->name = events_name(source->events, shown.name.start, slice_size(shown.name));
	events_rename(source->events, thread, task->name);
	return thread;
}

static uint32_t payload_thread(struct source *source, struct perf_task shown)
{
	return named(source, events_thread_of_tid(source->events, shown.tid), shown);
}

/* perf writes ":1234" for a thread whose name it never learned. */
static bool is_placeholder(struct slice name)
{
	uint64_t tid;
	return slice_take(&name, ":") && slice_take_number(&name, &tid) && slice_empty(name);
}

/* The thread that had the CPU, or THREAD_UNKNOWN. */
static uint32_t header_thread(struct source *source, const struct perf_record *record)
{
	if (record->tid < 0 || source->diagnosis.foreign_ids)
		return THREAD_UNKNOWN;
	uint32_t thread = events_thread_of_tid(source->events, record->tid);
	if (thread == THREAD_IDLE)
		return thread;
	if (record->pid > 0)
		events_trace(source->events)->threads.items[thread].pid = record->pid;
	/* A header may have no name, and loses the spaces around one: then a payload's is better.
	 */
	struct perf_task shown = { record->comm, record->tid };
	uint32_t known = task_of(source, record->tid)->name;
	struct slice known_text = name_text(source, known);
	if (known && (slice_empty(shown.name) || is_placeholder(shown.name) ||
		      slice_equal(slice_trim(known_text), shown.name)))
		shown.name = known_text;
	return named(source, thread, shown);
}

static uint32_t cpu_of(const struct perf_record *record)
{
	return record->cpu < 0 ? CPU_UNKNOWN : (uint32_t)record->cpu;
}

static void replay_switch(struct source *source, const struct perf_record *record)
{
	const struct perf_payload *payload = &record->payload;
	struct event_switch event = { .time_ns = record->time_ns,
				      .cpu = cpu_of(record),
				      .prev = payload_thread(source, payload->task),
				      .state = payload->state,
				      .stack = payload->task.tid ? stack_of(source, record) : 0 };
	event.next = payload_thread(source, payload->next);
	/* On a kernel new enough for sched_waking, an old plugin's letter for dead means parked. */
	if (event.state == 'x' && payload->from_plugin && source->diagnosis.usable[PERF_WAKING])
		event.state = 'P';
	if (record->pid > 0 && event.prev != THREAD_IDLE)
		events_trace(source->events)->threads.items[event.prev].pid = record->pid;
	events_switch(source->events, &event);

	/* A wake that began just before this switch-out may still be reported after it. */
	struct task *prev = task_of(source, payload->task.tid);
	if (record->time_ns > prev->last_wake_ns + NS_PER_MS)
		prev->last_wake = 0;
	task_of(source, payload->next.tid)->last_wake = 0;
}

static void replay_other(struct source *source, const struct perf_record *record)
{
	uint32_t thread = header_thread(source, record);
	if (thread == THREAD_UNKNOWN)
		thread = THREAD_IDLE;
	if (record->kind == PERF_CPU_SAMPLE && thread != THREAD_IDLE)
		events_sample(source->events, record->time_ns, thread, stack_of(source, record));
	else
		events_seen(source->events, record->time_ns, thread);
}

/* Whether this is a later report of a wake that has been passed on. */
static bool is_echo(struct source *source, const struct perf_record *record)
{
	struct task *task = task_of(source, record->payload.task.tid);
	bool echo = task->last_wake && task->last_wake < record->kind;
	task->last_wake = record->kind;
	task->last_wake_ns = record->time_ns;
	return echo;
}

static void replay_wake(struct source *source, const struct perf_record *record)
{
	struct perf_task woken = record->payload.task;
	bool is_new = record->kind == PERF_WAKEUP_NEW;
	if (!woken.tid || (!is_new && is_echo(source, record))) {
		replay_other(source, record);
		return;
	}
	struct event_wake event = { .time_ns = record->time_ns,
				    .cpu = cpu_of(record),
				    .flags = is_new ? EVENT_NEW_THREAD : 0,
				    .waker = header_thread(source, record),
				    .stack = stack_of(source, record) };
	event.wakee =
		is_new ? named(source, events_new_thread_of_tid(source->events, woken.tid), woken)
		       : payload_thread(source, woken);
	events_wake(source->events, &event);
}

static void replay(struct source *source, const struct perf_record *record)
{
	const struct perf_payload *payload = &record->payload;
	if (record->kind == PERF_EXEC && payload->task.tid && payload->next.tid &&
	    payload->task.tid != payload->next.tid)
		events_move_tid(source->events, payload->next.tid, payload->task.tid);
	if (record->kind == PERF_SWITCH)
		replay_switch(source, record);
	else if (record->kind >= PERF_WAKING && record->kind <= PERF_WAKEUP_NEW)
		replay_wake(source, record);
	else
		replay_other(source, record);
}

static void add_note(struct events *events, char *note)
{
	if (note)
		events_note(events, "%s", note);
	free(note);
}

int perf_source_read(struct input *input, struct events *events, struct perf_source_options options,
		     struct error *err)
{
	struct perf_reader_options reading = { options.threads, { .sources = options.lines } };
	CLEANUP(source_deinit) struct source source = { .events = events };
	source.reader = perf_reader_open(input, &reading, err);
	if (!source.reader)
		return -1;
	const struct perf_record *records;
	ssize_t count;
	while ((count = perf_reader_next(source.reader, &records, err)) > 0)
		for (ssize_t i = 0; i < count; i++)
			if (diagnosis_add(&source.diagnosis, &records[i]))
				replay(&source, &records[i]);
	if (count < 0 || diagnosis_check(&source.diagnosis, input_name(input), err))
		return -1;
	events_trace(events)->host = events_text(events, perf_reader_host(source.reader));
	events_trace(events)->lost_events += source.diagnosis.lost_events;
	add_note(events, perf_reader_unread_note(source.reader));
	add_note(events, diagnosis_advice(&source.diagnosis, input_name(input), true));
	return 0;
}
