#include "sources/capture/replay.h"

#include "base/alloc.h"
#include "base/library_code.h"
#include "base/map.h"
#include "base/program.h"
#include "capture/reader.h"
#include "sources/capture/culprit_records.h"
#include "sources/capture/goroutines/records.h"
#include "sources/capture/object_names.h"
#include "sources/capture/socket_records.h"

enum {
	RECORDS_PER_PROGRESS = 1 << 16,
	MAX_SHOWN_FRAMES = 4 * CAPTURE_MAX_STACK_FRAMES, /* of one stack, inlined ones included */
};

/* Roles and flags pass from the file to the trace as they are. */
#define SAME(in_file, in_trace) _Static_assert((int)(in_file) == (int)(in_trace), #in_file)
SAME(CAPTURE_NAMED, ROLE_NAMED);
SAME(CAPTURE_FOLLOWED, ROLE_FOLLOWED);
SAME(CAPTURE_TARGET, ROLE_TARGET);
SAME(CAPTURE_PAST, EVENT_BACKDATED);
SAME(CAPTURE_NEW_THREAD, EVENT_NEW_THREAD);
SAME(CAPTURE_WAKER_UNKNOWN, EVENT_WAKER_UNKNOWN);
SAME(CAPTURE_DID_IO, EVENT_DID_IO);

/*
 * A capture has all of the symbolizer's names first, before anything tells which frames are the
 * kernel's. So a name waits here until a stack needs it.
 */
struct pending_name {
	uint32_t function, source, flags;
};

/* One frame of the capture has several names if functions were inlined at its address. */
struct frame_names {
	size_t first; /* in `pending` */
	uint32_t count, flags;
};

struct replay {
	const struct load_options *options;
	struct events *events;
	struct trace *trace;
	struct interner texts;
	/* The capture has the kernel's and the user's half of a stack apart. A trace joins them. */
	struct interner halves; /* arrays of the trace's frames, leaf first */
	VEC(struct pending_name) pending;
	VEC(uint32_t) shown; /* for each pending name, the trace's frame once it has one */

	/*
	 * These are indexed by the capture's ids. Processes and cgroups keep theirs in the trace,
	 * and so do threads unless there are goroutines.
	 */
	VEC(uint32_t) strings, objects;
	VEC(uint32_t) file_flags; /* those of its frames */
	VEC(struct frame_names) frames;
	VEC(uint32_t) stacks; /* ids in `halves` */

	struct map joined_stacks; /* from a pair of the capture's stacks to the trace's, plus 1 */
	VEC(uint32_t) scratch;
	struct buf path;
	struct socket_replay *sockets;       /* NULL unless requests or goroutines need it */
	struct goroutine_replay *goroutines; /* or NULL */

	uint64_t last_loss_ns;
	bool has_lines; /* any of its names has a source line */
	bool ended;     /* the capture has its end record */
};

static void replay_deinit(struct replay *replay)
{
	interner_deinit(&replay->texts);
	interner_deinit(&replay->halves);
	vec_deinit(&replay->pending);
	vec_deinit(&replay->shown);
	vec_deinit(&replay->strings);
	vec_deinit(&replay->objects);
	vec_deinit(&replay->file_flags);
	vec_deinit(&replay->frames);
	vec_deinit(&replay->stacks);
	map_deinit(&replay->joined_stacks);
	vec_deinit(&replay->scratch);
	buf_deinit(&replay->path);
}

static void take_info(struct replay *replay, const struct capture_info *info)
{
	struct trace *trace = replay->trace;
	trace->host = events_text(replay->events, info->host);
	trace->kernel_release = events_text(replay->events, info->kernel_release);
	trace->target = events_text(replay->events, info->target);
	trace->start_realtime_ns = info->start_realtime_ns;
	trace->cpus = info->cpus;
	trace->sample_hz = info->sample_hz;
	trace->sockets.are_watched = info->flags & CAPTURE_HAS_SOCKETS;
	events_seen(replay->events, info->start_ns, THREAD_IDLE);
	if (!(info->flags & CAPTURE_HAS_GOROUTINES) || replay->goroutines ||
	    trace->threads.count > 1)
		return;
	trace->hides_goroutines = replay->options->native;
	if (trace->hides_goroutines)
		return;
	replay->sockets = replay->sockets ?: socket_replay_create(replay->events);
	replay->goroutines = goroutine_replay_create(replay->events, replay->sockets);
}

static void take_names(struct replay *replay, const struct capture_names *names)
{
	*vec_slot(&replay->frames, names->frame) =
		(struct frame_names){ replay->pending.count, names->count,
				      names->unnamed ? FRAME_UNNAMED : 0 };
	for (uint32_t i = 0; i < names->count; i++) {
		const struct capture_name *stored = &names->names[i];
		const struct load_options *options = replay->options;
		struct pending_name name = { intern_string(&replay->texts, stored->function),
					     intern_string(&replay->texts, stored->source),
					     options->explains && stored->in_library ? FRAME_LIBRARY
										     : 0 };
		if (!name.source && (options->lines || options->explains)) {
			name.source = intern_string(&replay->texts, stored->line);
			name.flags |= name.source && !options->lines ? FRAME_HIDES_SOURCE : 0;
		}
		replay->has_lines |= name.source;
		vec_push(&replay->pending, name);
	}
}

static uint32_t flags_of_file(const struct load_options *options, const struct capture_file *file)
{
	if (file->kind == CAPTURE_FILE_KERNEL)
		return FRAME_KERNEL;
	if (*file->runtime && file->kind == CAPTURE_FILE_JIT)
		return FRAME_INTERPRETED |
		       (strcmp(file->runtime, "javascript") == 0 ? FRAME_IN_LOOP : 0);
	if (!options->explains)
		return 0;
	if (*file->runtime && !options->native)
		return FRAME_INTERPRETER | FRAME_LIBRARY;
	return file->kind == CAPTURE_FILE_VDSO || library_code_has_file(file->path) ? FRAME_LIBRARY
										    : 0;
}

static void take_frame(struct replay *replay, const struct capture_frame *frame)
{
	if (!vec_slot(&replay->frames, frame->id)->count) {
		struct capture_name unknown = { .function = "[unknown]", .source = "", .line = "" };
		take_names(replay, &(struct capture_names){ frame->id, true, 1, &unknown });
	}
	replay->frames.items[frame->id].flags |= *vec_slot(&replay->file_flags, frame->file);
}

static uint32_t shown_frame(struct replay *replay, size_t index, uint32_t flags)
{
	uint32_t *shown = vec_slot(&replay->shown, index);
	struct pending_name name = replay->pending.items[index];
	if (!*shown)
		*shown =
			events_frame(replay->events,
				     (struct frame){ interned_string(&replay->texts, name.function),
						     interned_string(&replay->texts, name.source),
						     flags | name.flags });
	return *shown;
}

/*
 * A stack that was cut short ends in a mark. It is stored as frame 0 for now, because only an event
 * tells whether the stack is the kernel's or the user's.
 */
static void take_stack(struct replay *replay, const struct capture_stack *stack)
{
	replay->scratch.count = 0;
	uint32_t taken = 0;
	for (; taken < stack->count && replay->scratch.count < MAX_SHOWN_FRAMES; taken++) {
		struct frame_names names = *vec_slot(&replay->frames, stack->frames[taken]);
		for (uint32_t i = 0; i < names.count; i++)
			vec_push(&replay->scratch,
				 shown_frame(replay, names.first + i, names.flags));
	}
	if (stack->truncated || taken < stack->count)
		vec_push(&replay->scratch, 0);
	*vec_slot(&replay->stacks, stack->id) = intern(&replay->halves, replay->scratch.items,
						       replay->scratch.count * sizeof(uint32_t));
}

static void add_half(struct replay *replay, uint32_t stack, uint32_t flags)
{
	uint32_t half = *vec_slot(&replay->stacks, stack);
	const uint32_t *frames = interned_data(&replay->halves, half);
	struct frame mark = { FRAME_TRUNCATED, "", FRAME_MARKER | flags };
	for (size_t i = 0; i < interned_size(&replay->halves, half) / sizeof(*frames); i++)
		vec_push(&replay->scratch,
			 frames[i] ? frames[i] : events_frame(replay->events, mark));
}

static uint32_t join_stacks(struct replay *replay, struct capture_stacks stacks)
{
	replay->scratch.count = 0;
	add_half(replay, stacks.kernel, FRAME_KERNEL);
	size_t kernel_count = replay->scratch.count;
	add_half(replay, stacks.user, 0);
	/* Where both halves are wholly missing, one mark says so. */
	const struct stacks *table = &replay->trace->stacks;
	if (kernel_count == 1 && replay->scratch.count == 2 &&
	    stacks_frame(table, replay->scratch.items[0]).flags &
		    stacks_frame(table, replay->scratch.items[1]).flags & FRAME_MARKER)
		return events_stack(replay->events, replay->scratch.items + 1, 1);
	return events_stack(replay->events, replay->scratch.items, replay->scratch.count);
}

static inline uint32_t whole_stack(struct replay *replay, struct capture_stacks stacks)
{
	stacks.user = capture_user_stack(stacks, replay->options->native);
	struct map_entry *entry =
		map_slot(&replay->joined_stacks, map_pair(stacks.kernel, stacks.user));
	if (!entry->value)
		entry->value = 1 + (uint64_t)join_stacks(replay, stacks);
	return entry->value - 1;
}

static void take_thread(struct replay *replay, uint64_t time_ns,
			const struct capture_thread *stated)
{
	struct trace *trace = replay->trace;
	events_seen(replay->events, time_ns, THREAD_IDLE);
	if (!stated->id)
		return;
	while (stated->id >= trace->threads.count)
		events_add_thread(replay->events, stated->tid);

	uint32_t name =
		stated->whole_name && !replay->options->native ? stated->whole_name : stated->name;
	uint32_t text = *vec_slot(&replay->strings, name);
	events_rename(replay->events, stated->id,
		      events_name(replay->events, interned_data(&replay->texts, text),
				  interned_size(&replay->texts, text)));
	events_set_role(replay->events, stated->id, (enum thread_role)stated->role);
	events_set_tid(replay->events, stated->id, stated->tid);
	events_set_process(replay->events, stated->id, stated->process);
	struct thread *thread = &trace->threads.items[stated->id];
	thread->pid = stated->pid;
	if (stated->parent)
		thread->parent = stated->parent;
	if (stated->flags & CAPTURE_KERNEL_THREAD)
		thread->flags |= THREAD_KERNEL;
	if (stated->flags & CAPTURE_COMMAND_THREAD && !trace->command_thread)
		trace->command_thread = stated->id;
}

static void take_switch(struct replay *replay, uint64_t time_ns, const struct capture_switch *event)
{
	events_switch(replay->events, &(struct event_switch){
					      .time_ns = time_ns,
					      .cpu = event->cpu,
					      .flags = event->flags,
					      .prev = event->prev,
					      .next = event->next,
					      .state = event->state,
					      .stack = whole_stack(replay, event->stacks),
					      .object = *vec_slot(&replay->objects, event->object),
					      .owner_tid = event->owner_tid,
				      });
}

static void take_wake(struct replay *replay, uint64_t time_ns, const struct capture_wake *event)
{
	events_wake(replay->events, &(struct event_wake){
					    .time_ns = time_ns,
					    .cpu = event->cpu,
					    .flags = event->flags,
					    .waker = event->waker,
					    .wakee = event->wakee,
					    .stack = whole_stack(replay, event->stacks),
				    });
}

static void take_loss(struct replay *replay, uint64_t time_ns, const struct capture_lost *lost)
{
	events_seen(replay->events, time_ns, THREAD_IDLE);
	if (lost->thread) {
		events_lost(replay->events, lost->thread);
	} else {
		replay->trace->lost_events += lost->count;
		replay->last_loss_ns = time_ns;
	}
}

static void take_end(struct replay *replay, uint64_t time_ns, const struct capture_end *end)
{
	events_seen(replay->events, time_ns, THREAD_IDLE);
	if (end->lost_events > replay->trace->lost_events)
		replay->trace->lost_events = end->lost_events;
	replay->trace->lost_stacks = end->lost_stacks;
	replay->ended = true;
}

static void take_for_goroutines(struct replay *replay, struct capture_record *record)
{
	struct capture_stacks stacks = { 0 };
	if (record->type == CAPTURE_SWITCH)
		stacks = record->sched_switch.stacks;
	else if (record->type == CAPTURE_WAKE)
		stacks = record->wake.stacks;
	else if (record->type == CAPTURE_SAMPLE)
		stacks = record->sample.stacks;
	else if (record->type == CAPTURE_GOROUTINE)
		stacks.user = record->goroutine.stack;
	uint32_t stack = whole_stack(replay, stacks);
	if (record->type == CAPTURE_GOROUTINE)
		goroutine_replay_take(replay->goroutines, record, stack,
				      *vec_slot(&replay->objects, record->goroutine.object));
	else
		goroutine_replay_redirect(replay->goroutines, record, stack);
}

static void take_record(struct replay *replay, const struct capture_record *record)
{
	switch (record->type) {
	case CAPTURE_INFO:
		take_info(replay, &record->info);
		break;
	case CAPTURE_STRING:
		*vec_slot(&replay->strings, record->string.id) =
			intern_string(&replay->texts, record->string.text);
		break;
	case CAPTURE_FILE:
		*vec_slot(&replay->file_flags, record->file.id) =
			flags_of_file(replay->options, &record->file);
		break;
	case CAPTURE_FRAME:
		take_frame(replay, &record->frame);
		break;
	case CAPTURE_STACK:
		take_stack(replay, &record->stack);
		break;
	case CAPTURE_NAMES:
		take_names(replay, &record->names);
		break;
	case CAPTURE_OBJECT:
		*vec_slot(&replay->objects, record->object.id) = events_object(
			replay->events, object_names_parse(&record->object, &replay->path));
		break;
	case CAPTURE_THREAD:
		take_thread(replay, record->time_ns, &record->thread);
		break;
	case CAPTURE_SWITCH:
		take_switch(replay, record->time_ns, &record->sched_switch);
		break;
	case CAPTURE_WAKE:
		take_wake(replay, record->time_ns, &record->wake);
		break;
	case CAPTURE_SAMPLE:
		events_sample(replay->events, record->time_ns, record->sample.thread,
			      whole_stack(replay, record->sample.stacks));
		break;
	case CAPTURE_LOST:
		take_loss(replay, record->time_ns, &record->lost);
		break;
	case CAPTURE_PROGRESS:
		events_seen(replay->events, record->time_ns, THREAD_IDLE);
		break;
	case CAPTURE_END:
		take_end(replay, record->time_ns, &record->end);
		break;
	case CAPTURE_SOCKET:
	case CAPTURE_SOCKET_EVENT:
		if (replay->sockets)
			socket_replay_take(replay->sockets, record);
		break;
	default:
		capture_replay_culprits(replay->events, record,
					&(struct replay_ids){ &replay->texts, replay->strings.items,
							      replay->objects.items });
		break;
	}
}

int capture_replay(struct input *input, const struct load_options *options, struct events *events,
		   struct error *err)
{
	struct capture_reader *reader = capture_reader_create(input, err);
	if (!reader)
		return -1;
	CLEANUP(replay_deinit)
	struct replay replay = { .options = options,
				 .events = events,
				 .trace = events_trace(events) };
	if (load_options_want_requests(options))
		replay.sockets = socket_replay_create(events);
	vec_resize(&replay.strings, 1);
	vec_resize(&replay.objects, 1);
	struct capture_record record;
	int status;
	bool any_event = false;
	for (uint64_t count = 1; (status = capture_read(reader, &record, err)) > 0; count++) {
		if (replay.goroutines)
			take_for_goroutines(&replay, &record);
		take_record(&replay, &record);
		any_event |= record.type == CAPTURE_SWITCH || record.type == CAPTURE_SAMPLE;
		if (count % RECORDS_PER_PROGRESS == 0)
			program_progress("reading", input_progress(input));
	}
	goroutine_replay_finish(replay.goroutines);
	socket_replay_finish(replay.sockets);
	/* If the capture was cut, so were the records that say whose events were lost. */
	if (!replay.ended && replay.last_loss_ns)
		events_lost_before(events, replay.last_loss_ns);
	if (options->lines && !replay.has_lines && any_event)
		events_note(
			events,
			"%s has no source lines: run `wakechain symbolize` on it where the programs' debug information is",
			input_name(input));
	if (capture_warning(reader) && !any_event)
		status = error_set(err, "%s, so no event is left; copy or record it again",
				   capture_warning(reader));
	else if (capture_warning(reader))
		events_note(events, "warning: %s", capture_warning(reader));
	capture_reader_destroy(reader);
	return status;
}
