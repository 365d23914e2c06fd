#include "sources/perf/replay.h"

#include "base/clock.h"

/* What is known of a thread id. */
struct task {
	uint32_t name;            /* as the last payload gave it, or 0 */
	enum perf_kind last_wake; /* how its last wake was last reported, or 0 */
	uint64_t last_wake_ns;
	/* These two are for perf's own records of switches. */
	uint32_t switch_stack; /* of a sample that was taken at the switch which comes next */
	uint64_t running_ns;   /* its latest event, if only such a record has put it on its CPU */
};

void replay_deinit(struct replay *replay)
{
	diagnosis_deinit(&replay->diagnosis);
	map_deinit(&replay->task_indexes);
	vec_deinit(&replay->tasks);
	vec_deinit(&replay->frames);
	vec_deinit(&replay->stack);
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

static uint32_t stack_of(struct replay *replay, const struct perf_record *record)
{
	/* Without a call graph, a scheduler event's own address is just the tracepoint's. */
	if (!record->has_stack && record->kind != PERF_CPU_SAMPLE)
		return 0;
	size_t count = record->frame_count;
	if (!replay->frame_of)
		return events_stack(replay->events, record->frames, count);
	vec_reserve(&replay->stack, count);
	for (size_t i = 0; i < count; i++) {
		uint32_t *frame = vec_slot(&replay->frames, record->frames[i]);
		if (!*frame)
			*frame = replay->frame_of(replay->context, record->frames[i]);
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
	if (known &&
	    (replay->has_last_names || slice_empty(shown.name) || is_placeholder(shown.name) ||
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
	prev->running_ns = 0;
	task_of(replay, payload->next.tid)->last_wake = 0;
}

/* A record that only says that a thread left or got its CPU. It is not one that repeats another. */
static void replay_switch_record(struct replay *replay, const struct perf_record *record)
{
	bool is_out = record->kind == PERF_SWITCH_OUT;
	int32_t tid = record->tid < 0 ? replay->diagnosis.dead_tid : record->tid,
		other_tid = record->payload.next.tid;
	uint32_t thread = record->tid < 0 ? events_thread_of_tid(replay->events, tid)
					  : header_thread(replay, record);
	uint32_t other = other_tid < 0 || !is_out ? THREAD_UNKNOWN
						  : events_thread_of_tid(replay->events, other_tid);
	struct task *task = task_of(replay, tid);
	struct event_switch event = { record->time_ns,
				      cpu_of(record),
				      .prev = is_out ? thread : other,
				      .next = is_out ? other : thread,
				      .state = record->payload.state,
				      .stack = task->switch_stack };
	if (record->tid < 0)
		event.state = 'X';
	task->switch_stack = 0;
	task->running_ns = is_out ? 0 : record->time_ns;
	task->last_wake = is_out ? task->last_wake : 0;
	events_switch(replay->events, &event);
}

static void replay_other(struct replay *replay, const struct perf_record *record)
{
	uint32_t thread = header_thread(replay, record);
	if (thread == THREAD_UNKNOWN)
		thread = THREAD_IDLE;
	struct task *task = task_of(replay, record->tid > 0 ? record->tid : 0);
	task->running_ns = task->running_ns ? record->time_ns : 0;
	if (record->kind == PERF_SWITCH_SAMPLE && thread != THREAD_IDLE)
		task->switch_stack = stack_of(replay, record);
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
	/* The thread that an interrupt has landed on counts for as little as the idle task. */
	if (record->in_interrupt) {
		events_seen(replay->events, record->time_ns, event.waker);
		event.waker = THREAD_IDLE;
	}
	events_wake(replay->events, &event);
}

void replay_add(struct replay *replay, const struct perf_record *record)
{
	if (!diagnosis_add(&replay->diagnosis, record)) {
		/* A record that repeats a switch may be the first to name the thread. */
		if (record->kind == PERF_SWITCH_IN && record->has_time &&
		    !replay->diagnosis.usable[PERF_SWITCH])
			header_thread(replay, record);
		return;
	}
	const struct perf_payload *payload = &record->payload;
	if (record->kind == PERF_EXEC && payload->task.tid && payload->next.tid &&
	    payload->task.tid != payload->next.tid)
		events_move_tid(replay->events, payload->next.tid, payload->task.tid);
	if (record->kind == PERF_SWITCH)
		replay_switch(replay, record);
	else if (record->kind >= PERF_WAKING && record->kind <= PERF_WAKEUP_NEW)
		replay_wake(replay, record);
	else if (perf_is_switch_record(record->kind))
		replay_switch_record(replay, record);
	else
		replay_other(replay, record);
}

/*
 * Perf stops watching a thread as it exits, and so writes no last record for it. A preemption that
 * never ends leaves the time after its latest event untraced.
 */
void replay_finish(struct replay *replay)
{
	events_trace(replay->events)->lost_events += replay->diagnosis.lost_events;
	map_foreach (entry, &replay->task_indexes) {
		uint64_t running_ns = replay->tasks.items[entry->value - 1].running_ns;
		if (running_ns && entry->key)
			events_switch(replay->events,
				      &(struct event_switch){
					      running_ns, CPU_UNKNOWN, EVENT_LATE,
					      events_thread_of_tid(replay->events, entry->key),
					      THREAD_UNKNOWN, .state = 'R' });
	}
}
