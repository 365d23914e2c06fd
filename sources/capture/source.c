#include "sources/capture/source.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/program.h"
#include "capture/reader.h"
#include "sources/capture/objects.h"

enum {
	RECORDS_PER_PROGRESS = 1 << 16,
	MAX_SHOWN_FRAMES = 4 * CAPTURE_MAX_STACK_FRAMES, /* of one stack, inlined ones included */
};

/* The symbolizer's names come first, before anything tells which frames are the kernel's. */
struct pending_name {
	uint32_t function, source;
};

struct frame_names {
	size_t first;
	uint32_t count, flags;
};

struct source {
	struct events *events;
	struct trace *trace;
	struct interner texts, halves;
	VEC(struct pending_name) pending;
	VEC(uint32_t) shown; /* as `pending`: the trace's frame, once it has been needed */

	/* By the capture's id. Its threads have the same ids in the trace. */
	VEC(uint32_t) strings, objects;
	VEC(bool) kernel_files;
	VEC(struct frame_names) frames;
	VEC(uint32_t) stacks; /* in `halves`, of the trace's frames, leaf first */
	struct map joined_stacks;
	VEC(uint32_t) scratch;
	struct buf path;

	uint64_t last_loss_ns;
	bool ended;
};

static void source_deinit(struct source *source)
{
	interner_deinit(&source->texts);
	interner_deinit(&source->halves);
	vec_deinit(&source->pending);
	vec_deinit(&source->shown);
	vec_deinit(&source->strings);
	vec_deinit(&source->objects);
	vec_deinit(&source->kernel_files);
	vec_deinit(&source->frames);
	vec_deinit(&source->stacks);
	map_deinit(&source->joined_stacks);
	vec_deinit(&source->scratch);
	buf_deinit(&source->path);
}

static void take_info(struct source *source, const struct capture_info *info)
{
	struct trace *trace = source->trace;
	trace->host = events_text(source->events, info->host);
	trace->kernel_release = events_text(source->events, info->kernel_release);
	trace->target = events_text(source->events, info->target);
	trace->start_realtime_ns = info->start_realtime_ns;
	trace->cpus = info->cpus;
	trace->sample_hz = info->sample_hz;
	events_seen(source->events, info->start_ns, THREAD_IDLE);
}

static void take_names(struct source *source, const struct capture_names *names)
{
	*vec_slot(&source->frames, names->frame) =
		(struct frame_names){ source->pending.count, names->count,
				      names->unnamed ? FRAME_UNNAMED : 0 };
	for (uint32_t i = 0; i < names->count; i++) {
		struct pending_name name;
		name.function = intern_string(&source->texts, names->names[i].function);
		name.source = intern_string(&source->texts, names->names[i].source);
		vec_push(&source->pending, name);
	}
}

static void take_frame(struct source *source, const struct capture_frame *frame)
{
	if (!vec_slot(&source->frames, frame->id)->count) {
		struct capture_name unknown = { "[unknown]", "" };
		take_names(source, &(struct capture_names){ frame->id, true, 1, &unknown });
	}
	if (*vec_slot(&source->kernel_files, frame->file))
		source->frames.items[frame->id].flags |= FRAME_KERNEL;
}

static uint32_t shown_frame(struct source *source, size_t index, uint32_t flags)
{
	uint32_t *shown = vec_slot(&source->shown, index);
	struct pending_name name = source->pending.items[index];
	if (!*shown)
		*shown = events_frame(
			source->events,
			(struct frame){ interned_string(&source->texts, name.function),
					interned_string(&source->texts, name.source), flags });
	return *shown;
}

/* Frame 0 stands for the mark of a stack that was cut short, until it is known whose that is. */
static void take_stack(struct source *source, const struct capture_stack *stack)
{
	source->scratch.count = 0;
	uint32_t taken = 0;
	for (; taken < stack->count && source->scratch.count < MAX_SHOWN_FRAMES; taken++) {
		struct frame_names names = *vec_slot(&source->frames, stack->frames[taken]);
		for (uint32_t i = 0; i < names.count; i++)
			vec_push(&source->scratch,
				 shown_frame(source, names.first + i, names.flags));
	}
	if (stack->truncated || taken < stack->count)
		vec_push(&source->scratch, 0);
	*vec_slot(&source->stacks, stack->id) = intern(&source->halves, source->scratch.items,
						       source->scratch.count * sizeof(uint32_t));
}

static void add_half(struct source *source, uint32_t stack, uint32_t flags)
{
	uint32_t half = *vec_slot(&source->stacks, stack);
	const uint32_t *frames = interned_data(&source->halves, half);
	struct frame mark = { FRAME_TRUNCATED, "", FRAME_MARKER | flags };
	for (size_t i = 0; i < interned_size(&source->halves, half) / sizeof(*frames); i++)
		vec_push(&source->scratch,
			 frames[i] ? frames[i] : events_frame(source->events, mark));
}

static uint32_t join_stacks(struct source *source, struct capture_stacks stacks)
{
	source->scratch.count = 0;
	add_half(source, stacks.kernel, FRAME_KERNEL);
	size_t kernel_count = source->scratch.count;
	add_half(source, stacks.user, 0);
	/* Where both halves are wholly missing, one mark says so. */
	const struct stacks *table = &source->trace->stacks;
	if (kernel_count == 1 && source->scratch.count == 2 &&
	    stacks_frame(table, source->scratch.items[0]).flags &
		    stacks_frame(table, source->scratch.items[1]).flags & FRAME_MARKER)
		return events_stack(source->events, source->scratch.items + 1, 1);
	return events_stack(source->events, source->scratch.items, source->scratch.count);
}

static inline uint32_t whole_stack(struct source *source, struct capture_stacks stacks)
{
	struct map_entry *entry =
		map_slot(&source->joined_stacks, map_pair(stacks.kernel, stacks.user));
	if (!entry->value)
		entry->value = 1 + (uint64_t)join_stacks(source, stacks);
	return entry->value - 1;
}

static void take_thread(struct source *source, uint64_t time_ns,
			const struct capture_thread *stated)
{
	struct trace *trace = source->trace;
	events_seen(source->events, time_ns, THREAD_IDLE);
	if (!stated->id)
		return;
	while (stated->id >= trace->threads.count)
		events_add_thread(source->events, stated->tid);

	uint32_t text = *vec_slot(&source->strings, stated->name);
	events_rename(source->events, stated->id,
		      events_name(source->events, interned_data(&source->texts, text),
				  interned_size(&source->texts, text)));
	events_set_role(source->events, stated->id, (enum thread_role)stated->role);
	events_set_tid(source->events, stated->id, stated->tid);
	struct thread *thread = &trace->threads.items[stated->id];
	thread->pid = stated->pid;
	if (stated->parent)
		thread->parent = stated->parent;
	if (stated->flags & CAPTURE_KERNEL_THREAD)
		thread->flags |= THREAD_KERNEL;
	if (stated->flags & CAPTURE_COMMAND_THREAD && !trace->command_thread)
		trace->command_thread = stated->id;
}

static void take_switch(struct source *source, uint64_t time_ns, const struct capture_switch *event)
{
	events_switch(source->events, &(struct event_switch){
					      .time_ns = time_ns,
					      .cpu = event->cpu,
					      .flags = event->flags,
					      .prev = event->prev,
					      .next = event->next,
					      .state = event->state,
					      .stack = whole_stack(source, event->stacks),
					      .object = *vec_slot(&source->objects, event->object),
					      .owner_tid = event->owner_tid,
				      });
}

static void take_wake(struct source *source, uint64_t time_ns, const struct capture_wake *event)
{
	events_wake(source->events, &(struct event_wake){
					    .time_ns = time_ns,
					    .cpu = event->cpu,
					    .flags = event->flags,
					    .waker = event->waker,
					    .wakee = event->wakee,
					    .stack = whole_stack(source, event->stacks),
				    });
}

static void take_loss(struct source *source, uint64_t time_ns, const struct capture_lost *lost)
{
	events_seen(source->events, time_ns, THREAD_IDLE);
	if (lost->thread) {
		events_lost(source->events, lost->thread);
	} else {
		source->trace->lost_events += lost->count;
		source->last_loss_ns = time_ns;
	}
}

static void take_end(struct source *source, uint64_t time_ns, const struct capture_end *end)
{
	events_seen(source->events, time_ns, THREAD_IDLE);
	if (end->lost_events > source->trace->lost_events)
		source->trace->lost_events = end->lost_events;
	source->trace->lost_stacks = end->lost_stacks;
	source->ended = true;
}

static void take_record(struct source *source, const struct capture_record *record)
{
	switch (record->type) {
	case CAPTURE_INFO:
		take_info(source, &record->info);
		break;
	case CAPTURE_STRING:
		*vec_slot(&source->strings, record->string.id) =
			intern_string(&source->texts, record->string.text);
		break;
	case CAPTURE_FILE:
		*vec_slot(&source->kernel_files, record->file.id) =
			record->file.kind == CAPTURE_FILE_KERNEL;
		break;
	case CAPTURE_FRAME:
		take_frame(source, &record->frame);
		break;
	case CAPTURE_STACK:
		take_stack(source, &record->stack);
		break;
	case CAPTURE_NAMES:
		take_names(source, &record->names);
		break;
	case CAPTURE_OBJECT:
		*vec_slot(&source->objects, record->object.id) = events_define_object(
			source->events, capture_object_parse(&record->object, &source->path));
		break;
	case CAPTURE_THREAD:
		take_thread(source, record->time_ns, &record->thread);
		break;
	case CAPTURE_SWITCH:
		take_switch(source, record->time_ns, &record->sched_switch);
		break;
	case CAPTURE_WAKE:
		take_wake(source, record->time_ns, &record->wake);
		break;
	case CAPTURE_SAMPLE:
		events_sample(source->events, record->time_ns, record->sample.thread,
			      whole_stack(source, record->sample.stacks));
		break;
	case CAPTURE_LOST:
		take_loss(source, record->time_ns, &record->lost);
		break;
	case CAPTURE_PROGRESS:
		events_seen(source->events, record->time_ns, THREAD_IDLE);
		break;
	case CAPTURE_END:
		take_end(source, record->time_ns, &record->end);
		break;
	default:
		break;
	}
}

int capture_source_read(struct input *input, struct events *events, struct error *err)
{
	struct capture_reader *reader = capture_reader_create(input, err);
	if (!reader)
		return -1;
	CLEANUP(source_deinit)
	struct source source = { .events = events, .trace = events_trace(events) };
	struct capture_record record;
	int status;
	bool any_event = false;
	for (uint64_t count = 1; (status = capture_read(reader, &record, err)) > 0; count++) {
		take_record(&source, &record);
		any_event |= record.type == CAPTURE_SWITCH || record.type == CAPTURE_SAMPLE;
		if (count % RECORDS_PER_PROGRESS == 0)
			program_progress("reading", input_progress(input));
	}
	/* The records that would have said whose events were lost are missing too. */
	if (!source.ended && source.last_loss_ns)
		events_lost_before(events, source.last_loss_ns);
	if (capture_warning(reader) && !any_event)
		status = error_set(err, "%s, so no event is left; copy or record it again",
				   capture_warning(reader));
	else if (capture_warning(reader))
		events_note(events, "warning: %s", capture_warning(reader));
	capture_reader_destroy(reader);
	return status;
}
