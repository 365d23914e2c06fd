/* The life of a builder, and its definitions: names, frames, stacks and threads. */
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/names.h"
#include "trace/trace_builder.h"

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
	vec_resize(&trace->threads, 1);
	vec_resize(&events->tracks, 1);
	vec_resize(&trace->kinds, 1);
	vec_push(&trace->objects,
		 (struct trace_object){ .kind = CAPTURE_OBJECT_OTHER, .name = "", .path = "" });
	uint32_t frame =
		events_frame(events, (struct frame){ FRAME_NOT_STARTED, "", FRAME_MARKER });
	events->not_started_stack = events_stack(events, &frame, 1);
	return events;
}

void events_destroy(struct events *events)
{
	if (!events)
		return;
	trace_destroy(events->trace);
	vec_deinit(&events->tracks);
	map_deinit(&events->thread_of_tid);
	vec_deinit(&events->thread_on_cpu);
	interner_deinit(&events->names);
	map_deinit(&events->kinds);
	interner_deinit(&events->objects);
	vec_deinit(&events->frame_roles);
	vec_deinit(&events->verdicts);
	vec_deinit(&events->unvouched);
	buf_deinit(&events->text);
	vec_deinit(&events->frames);
	free(events);
}

static void redirect_joined_threads(struct events *events)
{
	vec_foreach (thread, &events->trace->threads)
		vec_foreach (span, &thread->spans)
			while (span->other != THREAD_UNKNOWN &&
			       events->tracks.items[span->other].joined)
				span->other = events->tracks.items[span->other].joined;
}

/* A waker that was itself waiting for a thread at that moment cannot be believed. */
static void check_waker(struct events *events, struct span_place place)
{
	const struct trace *trace = events->trace;
	struct thread *thread = &trace->threads.items[place.thread];
	struct span *span = &thread->spans.items[place.span];
	uint64_t wake_ns = span_end_ns(thread, span);
	const struct span *wakers = thread_span_at(&trace->threads.items[span->other], wake_ns - 1);
	if (!wakers || !span_has_waker(trace, wakers))
		return;
	struct span_kind kind = *span_kind(trace, span);
	kind.wake = WAKE_BY_UNKNOWN;
	kind.wake_stack = kind.waker_name = span->other = 0;
	span->kind = builder_kind(events, &kind);
}

struct trace *events_finish(struct events *events)
{
	struct trace *trace = events->trace;
	for (uint32_t thread = 1; thread < trace->threads.count; thread++)
		timeline_finish(events, thread);
	if (events->any_joined)
		redirect_joined_threads(events);
	vec_foreach (place, &events->unvouched)
		check_waker(events, *place);
	merge_numbered_names(trace);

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
	if (id >= events->frame_roles.count)
		*vec_slot(&events->frame_roles, id) = kernel_frame_role(frame.text);
	return id;
}

uint32_t events_stack(struct events *events, const uint32_t *frames, size_t count)
{
	size_t first = 0;
	while (first < count && events->frame_roles.items[frames[first]] == KERNEL_FRAME_TRACER)
		first++;
	vec_reserve(&events->frames, count);
	for (size_t i = first; i < count; i++)
		events->frames.items[count - 1 - i] = frames[i];
	return stacks_add(&events->trace->stacks,
			  (struct stack){ events->frames.items, count - first });
}

uint32_t events_define_object(struct events *events, struct trace_object object)
{
	struct trace *trace = events->trace;
	uint32_t path = intern_string(&trace->texts, object.path ?: "");
	object.path = interned_string(&trace->texts, path);
	uint32_t name = intern_string(&trace->texts, object.name ?: "");
	object.name = interned_string(&trace->texts, name);
	/* The struct itself cannot be the key, as its padding may hold anything. */
	const uint64_t key[] = {
		object.type,
		path,
		name,
		object.kind,
		object.inode,
		object.address,
		object.socket.protocol,
		object.socket.side,
		object.socket.port,
		object.socket.ipv6,
		object.socket.peer_pid,
	};
	uint32_t id = intern(&events->objects, key, sizeof(key));
	if (id == trace->objects.count)
		vec_push(&trace->objects, object);
	return id;
}

uint32_t events_object(struct events *events, enum capture_object_kind kind, const char *name)
{
	return events_define_object(events, (struct trace_object){ .kind = kind, .name = name });
}

/* Kinds are found by hash in the trace's own table: an interner's copies would crowd the cache. */
uint32_t builder_kind(struct events *events, const struct span_kind *kind)
{
	struct trace *trace = events->trace;
	for (uint64_t key = hash_bytes(kind, sizeof(*kind)) >> 1;; key++) {
		struct map_entry *entry = map_slot(&events->kinds, key);
		if (!entry->value) {
			entry->value = trace->kinds.count;
			vec_push(&trace->kinds, *kind);
		}
		if (memcmp(&trace->kinds.items[entry->value], kind, sizeof(*kind)) == 0)
			return entry->value;
	}
}

static struct verdict judge(struct stacks *stacks, uint32_t id, bool by_idle_task)
{
	struct stack stack = stacks_get(stacks, id);
	AUTO_FREE const char **names = xcalloc(stack.count + 1, sizeof(*names));
	size_t kernel_count = 0;
	for (size_t i = 0; i < stack.count; i++) {
		struct frame frame = stacks_frame(stacks, stack.frames[stack.count - 1 - i]);
		names[i] = frame.text;
		if (frame.flags & FRAME_KERNEL)
			kernel_count = i + 1;
	}
	/* A user function may share a kernel function's name. Not every input tells them apart. */
	for (size_t i = kernel_count; kernel_count && i < stack.count; i++)
		names[i] = "";
	size_t kept;
	enum wake_source source = wake_source_of(names, stack.count, by_idle_task, &kept);
	if (source == WAKE_BY_THREAD)
		return (struct verdict){ id, source, true };
	if (source == WAKE_BY_UNKNOWN)
		return (struct verdict){ 0, source, true };
	struct stack own = { stack.frames + stack.count - kept, kept };
	return (struct verdict){ stacks_add(stacks, own), source, true };
}

/* Most wake stacks have no frame that could tell of an interrupt, and need no judging. */
static bool is_plain(const struct events *events, struct stack stack)
{
	for (size_t i = 0; i < stack.count; i++)
		if (events->frame_roles.items[stack.frames[i]] != KERNEL_FRAME_PLAIN)
			return false;
	return true;
}

struct verdict builder_judge_wake(struct events *events, uint32_t stack, bool by_idle_task)
{
	struct verdict *verdict = vec_slot(&events->verdicts, 2 * (size_t)stack + by_idle_task);
	if (verdict->known)
		return *verdict;
	if (!by_idle_task && is_plain(events, stacks_get(&events->trace->stacks, stack)))
		*verdict = (struct verdict){ stack, WAKE_BY_THREAD, true };
	else
		*verdict = judge(&events->trace->stacks, stack, by_idle_task);
	return *verdict;
}

uint32_t events_add_thread(struct events *events, uint32_t tid)
{
	struct trace *trace = events->trace;
	vec_push(&trace->threads, (struct thread){ .tid = tid });
	vec_push(&events->tracks, (struct track){ .role = ROLE_TARGET });
	if (trace->from_capture)
		vec_last(&events->tracks)->target_ns = trace->end_ns;
	return trace->threads.count - 1;
}

void events_set_role(struct events *events, uint32_t thread, uint32_t role)
{
	struct track *track = &events->tracks.items[thread];
	if (role == ROLE_TARGET && track->role != ROLE_TARGET)
		track->target_ns = events->trace->end_ns;
	/* A timeline that has begun must go on, or its open span would swallow all that follows. */
	track->role = role == ROLE_NAMED && track->begun ? ROLE_FOLLOWED : role;
}

void events_rename(struct events *events, uint32_t thread, uint32_t name)
{
	if (thread != THREAD_IDLE && thread != THREAD_UNKNOWN)
		events->trace->threads.items[thread].name = name;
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

static void end_unseen(struct events *events, uint32_t thread)
{
	events_lost(events, thread);
	timeline_finish(events, thread);
	events->trace->threads.items[thread].flags |= THREAD_EXITED;
}

uint32_t events_new_thread_of_tid(struct events *events, uint32_t tid)
{
	uint32_t thread = events_thread_of_tid(events, tid);
	if (!events->tracks.items[thread].begun)
		return thread;
	end_unseen(events, thread);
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
	if (holder && !timeline_join(events, thread, holder))
		map_slot(&events->thread_of_tid, old_tid)->value = holder;
}
