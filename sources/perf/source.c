#include "sources/perf/source.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/names.h"
#include "sources/perf/diagnosis.h"
#include "sources/perf/frame_origin.h"
#include "sources/perf/reader.h"

/* What is known of a thread id. */
struct task {
	uint32_t name;            /* as the last payload gave it, or 0 */
	enum perf_kind last_wake; /* how its last wake was last reported, or 0 */
	uint64_t last_wake_ns;
};

struct replay {
	struct perf_reader *reader;
	struct events *events;
	struct diagnosis diagnosis;
	struct map task_indexes;
	VEC(struct task) tasks;
	VEC(uint32_t) frames; /* the trace's frames, by the reader's ids */
	VEC(uint32_t) stack;
	struct buf text;
};

static void replay_deinit(struct replay *replay)
{
	perf_reader_close(replay->reader);
	diagnosis_deinit(&replay->diagnosis);
	map_deinit(&replay->task_indexes);
	vec_deinit(&replay->tasks);
	vec_deinit(&replay->frames);
	vec_deinit(&replay->stack);
	buf_deinit(&replay->text);
}

static struct task *task_of(struct replay *replay, int32_t tid)
{
	struct map_entry *index = map_slot(&replay->task_indexes, tid);
	if (!index->value) {
		vec_push(&replay->tasks, (struct task){ 0 });
		index->value = replay->tasks.count;
	}
	return &replay->tasks.items[index->value - 1];
}

/* Writes "[libfoo.so]", "[vdso]" or "[unknown]" for a frame that has no symbol. */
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

/* Returns "file.c:12", or "" if perf knew no line and printed "??:0" or an address. */
static char *source_line(struct slice text)
{
	text.end = slice_find(text, " (discriminator ") ?: text.end;
	struct slice file = text;
	uint64_t line;
	bool known = slice_take_last_number(&file, &line) && line && slice_ends(file, ":");
	return xstrndup(text.start, known ? slice_size(text) : 0);
}

static uint32_t define_frame(struct replay *replay, uint32_t id)
{
	struct perf_frame frame = perf_reader_frame(replay->reader, id);
	struct buf *text = &replay->text;
	text->size = 0;
	if (slice_empty(frame.symbol))
		add_unnamed(text, frame.module);
	else
		name_add_frame(
			text, frame.symbol.start,
			name_without_arguments(frame.symbol.start, slice_size(frame.symbol)));

	AUTO_FREE char *line = source_line(frame.source);
	uint32_t flags = (frame_origin_is_kernel(&frame) ? FRAME_KERNEL : 0) |
			 (slice_empty(frame.symbol) ? FRAME_UNNAMED : 0);
	return events_frame(replay->events, (struct frame){ buf_string(text), line, flags });
}

static uint32_t stack_of(struct replay *replay, const struct perf_record *record)
{
	/* Without a call graph, a scheduler event's own address is just the tracepoint's. */
	if (!record->has_stack && record->kind != PERF_CPU_SAMPLE)
		return 0;
	size_t count = record->frame_count;
	vec_reserve(&replay->stack, count);
	for (size_t i = 0; i < count; i++) {
		uint32_t *frame = vec_slot(&replay->frames, record->frames[i]);
		if (!*frame)
			*frame = define_frame(replay, record->frames[i]);
		replay->stack.items[i] = *frame;
	}
	return count ? events_stack(replay->events, replay->stack.items, count) : 0;
}

static struct slice name_text(struct replay *replay, uint32_t name)
{
	return slice_of(name ? events_trace(replay->events)->names.items[name].raw : "");
}

/* Gives `thread` the name that the text shows for it, and returns `thread`. */
static uint32_t named(struct replay *replay, uint32_t thread, struct perf_task shown)
{
	if (thread == THREAD_IDLE)
		return thread;
	struct task *task = task_of(replay, shown.tid);
	if (!task->name || !slice_equal(name_text(replay, task->name), shown.name))
		task->name = events_name(replay->events, shown.name.start, slice_size(shown.name));
	events_rename(replay->events, thread, task->name);
	return thread;
}

static uint32_t payload_thread(struct replay *replay, struct perf_task shown)
{
	return named(replay, events_thread_of_tid(replay->events, shown.tid), shown);
}

/* perf writes ":1234" for a thread whose name it never learned. */
static bool is_placeholder(struct slice name)
{
	uint64_t tid;
	return slice_take(&name, ":") && slice_take_number(&name, &tid) && slice_empty(name);
}

/* The thread that had the CPU, or THREAD_UNKNOWN. */
static uint32_t header_thread(struct replay *replay, const struct perf_record *record)
{
	if (record->tid < 0 || replay->diagnosis.foreign_ids)
		return THREAD_UNKNOWN;
	uint32_t thread = events_thread_of_tid(replay->events, record->tid);
	if (thread == THREAD_IDLE)
		return thread;
	if (record->pid > 0)
		events_trace(replay->events)->threads.items[thread].pid = record->pid;
	/*
	 * A header may have no name, or have lost the spaces around it. Then the name from a
	 * payload is better.
	 */
	struct perf_task shown = { record->comm, record->tid };
	uint32_t known = task_of(replay, record->tid)->name;
	struct slice known_text = name_text(replay, known);
	if (known && (slice_empty(shown.name) || is_placeholder(shown.name) ||
		      slice_equal(slice_trim(known_text), shown.name)))
		shown.name = known_text;
	return named(replay, thread, shown);
}

static uint32_t cpu_of(const struct perf_record *record)
{
	return record->cpu < 0 ? CPU_UNKNOWN : (uint32_t)record->cpu;
}

static void replay_switch(struct replay *replay, const struct perf_record *record)
{
	const struct perf_payload *payload = &record->payload;
	struct event_switch event = { .time_ns = record->time_ns,
				      .cpu = cpu_of(record),
				      .prev = payload_thread(replay, payload->task),
				      .state = payload->state,
				      .stack = payload->task.tid ? stack_of(replay, record) : 0 };
	event.next = payload_thread(replay, payload->next);
	/*
	 * An old plugin prints 'x' for a state bit that once meant dead. On any kernel that is new
	 * enough to have sched_waking, that bit means parked.
	 */
	if (event.state == 'x' && payload->from_plugin && replay->diagnosis.usable[PERF_WAKING])
		event.state = 'P';
	if (record->pid > 0 && event.prev != THREAD_IDLE)
		events_trace(replay->events)->threads.items[event.prev].pid = record->pid;
	events_switch(replay->events, &event);

	/* A wake that began just before this switch-out may still be reported after it. */
	struct task *prev = task_of(replay, payload->task.tid);
	if (record->time_ns > prev->last_wake_ns + NS_PER_MS)
		prev->last_wake = 0;
	task_of(replay, payload->next.tid)->last_wake = 0;
}

static void replay_other(struct replay *replay, const struct perf_record *record)
{
	uint32_t thread = header_thread(replay, record);
	if (thread == THREAD_UNKNOWN)
		thread = THREAD_IDLE;
	if (record->kind == PERF_CPU_SAMPLE && thread != THREAD_IDLE)
		events_sample(replay->events, record->time_ns, thread, stack_of(replay, record));
	else
		events_seen(replay->events, record->time_ns, thread);
}

/* Whether this record only reports again a wake that has been replayed already. */
static bool is_echo(struct replay *replay, const struct perf_record *record)
{
	struct task *task = task_of(replay, record->payload.task.tid);
	bool echo = task->last_wake && task->last_wake < record->kind;
	task->last_wake = record->kind;
	task->last_wake_ns = record->time_ns;
	return echo;
}

static void replay_wake(struct replay *replay, const struct perf_record *record)
{
	struct perf_task woken = record->payload.task;
	bool is_new = record->kind == PERF_WAKEUP_NEW;
	if (!woken.tid || (!is_new && is_echo(replay, record))) {
		replay_other(replay, record);
		return;
	}
	struct event_wake event = { .time_ns = record->time_ns,
				    .cpu = cpu_of(record),
				    .flags = is_new ? EVENT_NEW_THREAD : 0,
				    .waker = header_thread(replay, record),
				    .stack = stack_of(replay, record) };
	event.wakee =
		is_new ? named(replay, events_new_thread_of_tid(replay->events, woken.tid), woken)
		       : payload_thread(replay, woken);
	events_wake(replay->events, &event);
}

static void replay_record(struct replay *replay, const struct perf_record *record)
{
	const struct perf_payload *payload = &record->payload;
	if (record->kind == PERF_EXEC && payload->task.tid && payload->next.tid &&
	    payload->task.tid != payload->next.tid)
		events_move_tid(replay->events, payload->next.tid, payload->task.tid);
	if (record->kind == PERF_SWITCH)
		replay_switch(replay, record);
	else if (record->kind >= PERF_WAKING && record->kind <= PERF_WAKEUP_NEW)
		replay_wake(replay, record);
	else
		replay_other(replay, record);
}

static void add_note(struct events *events, char *note)
{
	if (note)
		events_note(events, "%s", note);
	free(note);
}

static int read_events(struct input *input, const struct load_options *options,
		       struct events *events, struct error *err)
{
	struct perf_reader_options reading = { options->threads, { .sources = options->lines } };
	CLEANUP(replay_deinit) struct replay replay = { .events = events };
	replay.reader = perf_reader_open(input, &reading, err);
	if (!replay.reader)
		return -1;
	const struct perf_record *records;
	ssize_t count;
	while ((count = perf_reader_next(replay.reader, &records, err)) > 0)
		for (ssize_t i = 0; i < count; i++)
			if (diagnosis_add(&replay.diagnosis, &records[i]))
				replay_record(&replay, &records[i]);
	if (count < 0 || diagnosis_check(&replay.diagnosis, input_name(input), err))
		return -1;
	events_trace(events)->host = events_text(events, perf_reader_host(replay.reader));
	events_trace(events)->lost_events += replay.diagnosis.lost_events;
	add_note(events, perf_reader_unread_note(replay.reader));
	add_note(events, diagnosis_advice(&replay.diagnosis, input_name(input), true));
	return 0;
}

const struct source perf_source = {
	.holds = "the text of `perf script`",
	.origin = EVENTS_PERF_TEXT,
	.read_events = read_events,
};
