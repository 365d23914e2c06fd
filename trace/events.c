#include "trace/events.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/names.h"
#include "trace/lent_samples.h"
#include "trace/name_merge.h"
#include "trace/timeline.h"

struct events {
	struct timelines timelines;
	struct trace *trace;
	struct map thread_of_tid;
	struct interner names, objects; /* their ids are those of the trace */
	/* Room to work in. */
	struct buf text;
	VEC(uint32_t) frames;
};

const char *events_text(struct events *events, const char *text)
{
	return interned_string(&events->trace->texts, intern_string(&events->trace->texts, text));
}

static void add_name(struct events *events, const char *raw, size_t length)
{
	events->text.size = 0;
	name_add_thread(&events->text, raw, length);
	const char *text = events_text(events, buf_string(&events->text));
	struct interner *texts = &events->trace->texts;
	raw = interned_string(texts, intern(texts, raw, length));
	vec_push(&events->trace->names, (struct thread_name){ raw, text, text });
}

struct events *events_create(enum events_origin origin, const char *input_name)
{
	struct events *events = xcalloc(1, sizeof(*events));
	struct trace *trace = events->trace = xcalloc(1, sizeof(*trace));
	trace->input_name = events_text(events, input_name);
	trace->from_capture = origin == EVENTS_CAPTURE;
	trace->host = trace->kernel_release = trace->target = "";

	add_name(events, "", 0);
	timelines_init(&events->timelines, trace);
	vec_push(&trace->objects, (struct trace_object){ .type = OBJECT_NONE, .path = "" });
	vec_push(&trace->limits, (struct limit){ .cgroup = "" });
	processes_init(&trace->processes);
	uint32_t frame =
		events_frame(events, (struct frame){ FRAME_NOT_STARTED, "", FRAME_MARKER });
	events->timelines.not_started_stack = events_stack(events, &frame, 1);
	return events;
}

void events_divide_cpu_waits(struct events *events)
{
	events->timelines.divides_cpu_waits = true;
}

void events_destroy(struct events *events)
{
	if (!events)
		return;
	trace_destroy(events->trace);
	timelines_deinit(&events->timelines);
	map_deinit(&events->thread_of_tid);
	interner_deinit(&events->names);
	interner_deinit(&events->objects);
	buf_deinit(&events->text);
	vec_deinit(&events->frames);
	free(events);
}

struct trace *events_finish(struct events *events)
{
	struct trace *trace = events->trace;
	timelines_finish(&events->timelines);
	name_merge_apply(trace);
	lent_samples_apply(trace);
	vec_foreach (membership, &trace->threads.items[trace->command_thread].processes)
		trace->processes.by_id.items[membership->process].is_command = true;
	processes_finish(&trace->processes);

	events->trace = NULL;
	events_destroy(events);
	return trace;
}

struct trace *events_trace(struct events *events)
{
	return events->trace;
}

void events_note(struct events *events, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *note;
	int length = vasprintf(&note, format, arguments);
	va_end(arguments);
	if (length < 0)
		out_of_memory();
	vec_push(&events->trace->notes, note);
}

uint32_t events_name(struct events *events, const char *text, size_t length)
{
	uint32_t id = intern(&events->names, text, length);
	if (id == events->trace->names.count)
		add_name(events, text, length);
	return id;
}

uint32_t events_frame(struct events *events, struct frame frame)
{
	struct buf *text = &events->text;
	text->size = 0;
	name_add_frame(text, frame.text, strlen(frame.text));
	buf_add_char(text, '\0');
	size_t source_at = text->size;
	if (frame.source && *frame.source)
		name_add_frame(text, frame.source, strlen(frame.source));
	frame.text = buf_string(text);
	frame.source = frame.text + source_at;

	uint32_t id = stacks_add_frame(&events->trace->stacks, frame);
	wake_verdicts_add_frame(&events->timelines.verdicts, id);
	return id;
}

uint32_t events_stack(struct events *events, const uint32_t *frames, size_t count)
{
	const uint8_t *roles = events->timelines.verdicts.frame_roles.items;
	size_t first = 0;
	while (first < count && roles[frames[first]] == KERNEL_FRAME_TRACER)
		first++;
	vec_reserve(&events->frames, count);
	for (size_t i = first; i < count; i++)
		events->frames.items[count - 1 - i] = frames[i];
	return stacks_add(&events->trace->stacks,
			  (struct stack){ events->frames.items, count - first });
}

uint32_t events_object(struct events *events, struct trace_object object)
{
	struct trace *trace = events->trace;
	uint32_t path = intern_string(&trace->texts, object.path ?: "");
	object.path = interned_string(&trace->texts, path);
	/* The struct itself cannot be the key, as its padding may hold anything. */
	struct object_socket socket = object.socket;
	const uint64_t key[] = { object.type,     path,        object.inode, object.address,
				 socket.protocol, socket.side, socket.port,  socket.ipv6,
				 socket.peer_pid };
	uint32_t id = intern(&events->objects, key, sizeof(key));
	if (id == trace->objects.count)
		vec_push(&trace->objects, object);
	return id;
}

uint32_t events_limit(struct events *events, struct limit limit)
{
	limit.cgroup = events_text(events, limit.cgroup);
	vec_push(&events->trace->limits, limit);
	return events->trace->limits.count - 1;
}

uint32_t events_add_thread(struct events *events, uint32_t tid)
{
	return timelines_add_thread(&events->timelines, tid);
}

void events_set_role(struct events *events, uint32_t thread, enum thread_role role)
{
	timelines_set_role(&events->timelines, thread, role);
}

void events_rename(struct events *events, uint32_t thread, uint32_t name)
{
	if (thread == THREAD_IDLE || thread == THREAD_UNKNOWN)
		return;
	struct thread *renamed = &events->trace->threads.items[thread];
	if (renamed->name && renamed->name != name)
		renamed->flags |= THREAD_RENAMED;
	renamed->name = name;
}

void events_rename_from_start(struct events *events, uint32_t thread, uint32_t name)
{
	struct trace *trace = events->trace;
	struct thread *renamed = &trace->threads.items[thread];
	vec_foreach (span, &renamed->spans) {
		struct span_kind kind = *span_kind(trace, span);
		kind.name = kind.name ? name : 0;
		span->kind = trace_add_kind(trace, &kind);
	}
	struct span_kind *open = timelines_open_span(&events->timelines, thread);
	open->name = open->name ? name : 0;
	renamed->name = name;
}

uint32_t events_present_stack(struct events *events, uint32_t thread)
{
	return timelines_open_span(&events->timelines, thread)->stack;
}

void events_set_object(struct events *events, uint32_t thread, uint32_t object)
{
	struct trace *trace = events->trace;
	const struct thread *sleeper = &trace->threads.items[thread];
	struct span_kind *open = timelines_open_span(&events->timelines, thread);
	if (open->state == SPAN_ASLEEP) {
		open->object = object;
		return;
	}
	for (size_t i = sleeper->spans.count; i--;) {
		struct span_kind kind = *span_kind(trace, &sleeper->spans.items[i]);
		if (kind.state != SPAN_ASLEEP)
			continue;
		kind.object = object;
		sleeper->spans.items[i].kind = trace_add_kind(trace, &kind);
		return;
	}
}

void events_stop_targeting(struct events *events, uint32_t thread)
{
	events_set_role(events, thread, ROLE_FOLLOWED);
	timelines_open_span(&events->timelines, thread)->flags &= ~SPAN_TARGET;
}

void events_end(struct events *events, uint32_t thread)
{
	timelines_end(&events->timelines, thread);
}

void events_set_process(struct events *events, uint32_t thread, uint32_t process)
{
	struct thread *member = &events->trace->threads.items[thread];
	if (process &&
	    (!member->processes.count || vec_last(&member->processes)->process != process))
		vec_push(&member->processes, (struct membership){ events->trace->end_ns, process });
}

void events_set_tid(struct events *events, uint32_t thread, uint32_t tid)
{
	struct thread *moved = &events->trace->threads.items[thread];
	if (moved->tid == tid)
		return;
	moved->first_tid = moved->tid;
	moved->tid = tid;
	moved->tid_since_ns = events->trace->end_ns + 1;
}

static uint32_t living_thread(const struct events *events, uint32_t tid)
{
	uint32_t thread = map_get(&events->thread_of_tid, tid);
	return events->trace->threads.items[thread].flags & THREAD_EXITED ? 0 : thread;
}

static uint32_t replace_thread(struct events *events, uint32_t tid)
{
	uint32_t thread = events_add_thread(events, tid);
	map_slot(&events->thread_of_tid, tid)->value = thread;
	return thread;
}

uint32_t events_thread_of_tid(struct events *events, uint32_t tid)
{
	uint32_t thread = living_thread(events, tid);
	return thread || !tid ? thread : replace_thread(events, tid);
}

uint32_t events_new_thread_of_tid(struct events *events, uint32_t tid)
{
	uint32_t thread = events_thread_of_tid(events, tid);
	if (!timelines_has_begun(&events->timelines, thread))
		return thread;
	events_lost(events, thread);
	events_end(events, thread);
	return replace_thread(events, tid);
}

void events_move_tid(struct events *events, uint32_t old_tid, uint32_t tid)
{
	uint32_t thread = living_thread(events, old_tid), holder = living_thread(events, tid);
	if (!thread || !tid || tid == old_tid)
		return;
	events_set_tid(events, thread, tid);
	map_remove(&events->thread_of_tid, old_tid);
	map_slot(&events->thread_of_tid, tid)->value = thread;
	/*
	 * The kernel swaps the two ids before it reports the exec. So the holder is either this
	 * same thread, seen under its new id, or the old leader, whose last switch is yet to come.
	 */
	if (holder && !timelines_join(&events->timelines, thread, holder))
		map_slot(&events->thread_of_tid, old_tid)->value = holder;
}

void events_switch(struct events *events, const struct event_switch *event)
{
	timelines_switch(&events->timelines, event);
}

void events_wake(struct events *events, const struct event_wake *event)
{
	timelines_wake(&events->timelines, event);
}

void events_sample(struct events *events, uint64_t time_ns, uint32_t thread, uint32_t stack)
{
	timelines_sample(&events->timelines, time_ns, thread, stack);
}

void events_throttle(struct events *events, const struct event_throttle *event)
{
	timelines_throttle(&events->timelines, event);
}

void events_turn(struct events *events, uint64_t end_ns, uint32_t cpu, uint32_t thread)
{
	timelines_turn(&events->timelines, end_ns, cpu, thread);
}

void events_seen(struct events *events, uint64_t time_ns, uint32_t thread)
{
	timelines_seen(&events->timelines, time_ns, thread);
}

void events_lost(struct events *events, uint32_t thread)
{
	timelines_lost(&events->timelines, thread);
}

void events_lost_before(struct events *events, uint64_t time_ns)
{
	timelines_lost_before(&events->timelines, time_ns);
}
