/*
 * Each event becomes a record like perf's, and is replayed as one. Its stacks are entries of their
 * own, which come after those of other CPUs; so events wait in a queue until their CPU's next one.
 */
#include "sources/ftrace/source.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sources/ftrace/header.h"
#include "sources/lines.h"
#include "sources/perf/parse/payload.h"
#include "sources/perf/replay.h"
#include "sources/symbol_names.h"

#define REMEDY                                                                                            \
	"\n  To record and print what is needed:"                                                         \
	"\n    trace-cmd record -b 65536 -T -e sched_switch -e sched_waking -e sched_wakeup_new sleep 10" \
	"\n    trace-cmd report -l > trace.txt"

enum {
	QUEUE_SIZE = 1024,
	MOST_CPUS = 65536,
};

struct queued {
	struct perf_record record; /* its names point into `names` */
	char names[3][PERF_NAME_LIMIT];
	enum ftrace_context context;
	VEC(uint32_t) frames;
};

struct reader {
	const char *name;
	struct replay replay;
	struct queued *queue;
	uint64_t added, replayed;
	VEC(uint64_t) latest; /* by CPU: the value of `added` after its latest event */
	struct queued *owner; /* of the stack that is being read, or NULL */
	bool in_kernel_stack;

	struct interner texts; /* of frames, as they were printed */
	VEC(uint32_t) frames_by_text[2];
	struct buf text;

	struct unread_lines unread;
	uint64_t unjudged_wakes; /* that have neither flags nor a stack */
	bool has_overrun;
};

static void reader_deinit(struct reader *reader)
{
	replay_deinit(&reader->replay);
	for (size_t i = 0; i < QUEUE_SIZE; i++)
		vec_deinit(&reader->queue[i].frames);
	free(reader->queue);
	vec_deinit(&reader->latest);
	interner_deinit(&reader->texts);
	vec_deinit(&reader->frames_by_text[0]);
	vec_deinit(&reader->frames_by_text[1]);
	buf_deinit(&reader->text);
}

/* Perf's text can look alike where a thread's name ends in a number, but its events have a system.
 */
static int recognize(struct input *input, struct error *err)
{
	struct line_splitter head;
	if (lines_peek(input, &head, err))
		return -1;
	bool has_title = false;
	for (struct slice line; lines_take(&head, true, &line);) {
		struct ftrace_header header;
		has_title |= slice_starts(line, "cpus=");
		if (slice_starts(line, "# tracer: ") ||
		    (ftrace_header_parse(line, &header) &&
		     (has_title || header.context || slice_starts(header.event, "sched_"))))
			return 1;
	}
	return 0;
}

/* Work in a softirq may be the thread's own, as over loopback. Only a stack can tell that. */
static void replay_oldest(struct reader *reader)
{
	struct queued *oldest = &reader->queue[reader->replayed++ % QUEUE_SIZE];
	struct perf_record *record = &oldest->record;
	record->frames = oldest->frames.items;
	record->frame_count = oldest->frames.count;
	record->has_stack = record->frame_count;
	record->in_interrupt = oldest->context == CONTEXT_HARDIRQ ||
			       (oldest->context == CONTEXT_SOFTIRQ && !record->has_stack);
	reader->unjudged_wakes += record->kind >= PERF_WAKING && record->kind <= PERF_WAKEUP &&
				  !oldest->context && !record->has_stack;
	replay_add(&reader->replay, record);
}

static void keep_name(struct slice *name, char room[PERF_NAME_LIMIT])
{
	size_t size = MIN(slice_size(*name), PERF_NAME_LIMIT);
	if (size)
		memcpy(room, name->start, size);
	*name = slice_over(room, size);
}

static void read_event(struct reader *reader, const struct ftrace_header *header, uint64_t number)
{
	if (reader->added - reader->replayed == QUEUE_SIZE)
		replay_oldest(reader);
	struct queued *event = &reader->queue[reader->added++ % QUEUE_SIZE];
	*vec_slot(&reader->latest, header->cpu) = reader->added;
	event->frames.count = 0;
	event->context = header->context;
	struct perf_record *record = &event->record;
	*record = (struct perf_record){
		.kind = slice_starts(header->event, "sched_") ? payload_kind(header->event)
							      : PERF_OTHER,
		.has_time = true,
		.pid = header->pid ? (int32_t)header->pid : PERF_NO_ID,
		.tid = (int32_t)header->tid,
		.cpu = (int32_t)header->cpu,
		.time_ns = header->time_ns,
		.comm = slice_is(header->name, "<...>") ? slice_of("") : header->name,
		.event = slice_of("event"),
	};
	if (payload_expected(record->kind) &&
	    !(record->has_payload = payload_parse(record->kind, header->payload, &record->payload)))
		unread_lines_add(&reader->unread, number);
	keep_name(&record->comm, event->names[0]);
	keep_name(&record->payload.task.name, event->names[1]);
	keep_name(&record->payload.next.name, event->names[2]);
}

static int read_frame(struct reader *reader, struct slice text, uint64_t number, struct error *err)
{
	if (!reader->owner)
		return 0;
	if (reader->owner->frames.count == PERF_STACK_LIMIT)
		return error_set(
			err,
			"%s:%" PRIu64
			": a stack of more than 100,000 frames is past the limit; remove it",
			reader->name, number);
	uint32_t *frame = vec_slot(&reader->frames_by_text[reader->in_kernel_stack],
				   intern(&reader->texts, text.start, slice_size(text)));
	if (!*frame) {
		reader->text.size = 0;
		symbol_name_add_printed(&reader->text, text);
		const char *name = buf_string(&reader->text);
		*frame = events_frame(reader->replay.events,
				      (struct frame){ name, "",
						      (reader->in_kernel_stack ? FRAME_KERNEL : 0) |
							      (*name == '[' ? FRAME_UNNAMED : 0) });
	}
	vec_push(&reader->owner->frames, *frame);
	return 0;
}

static bool begin_stack(struct reader *reader, const struct ftrace_header *header)
{
	struct slice what = slice_empty(header->event) ? header->payload : header->event;
	reader->in_kernel_stack =
		slice_is(what, "kernel_stack") || slice_starts(what, "<stack trace");
	if (!reader->in_kernel_stack && !slice_is(what, "user_stack") &&
	    !slice_starts(what, "<user stack trace"))
		return false;
	uint64_t latest = *vec_slot(&reader->latest, header->cpu);
	struct queued *event = &reader->queue[(latest - 1) % QUEUE_SIZE];
	if (latest > reader->replayed && event->record.tid == (int32_t)header->tid &&
	    event->record.kind != PERF_OTHER && !(reader->in_kernel_stack && event->frames.count))
		reader->owner = event;
	return true;
}

/* "CPU:1 [LOST 12 EVENTS]" is the kernel's, and "CPU:1 [12 EVENTS DROPPED]" is trace-cmd's. */
static bool read_loss(struct reader *reader, struct slice line)
{
	uint64_t cpu, count;
	if (!slice_take(&line, "CPU:") || !slice_take_number(&line, &cpu) ||
	    !slice_take(&line, " ["))
		return false;
	slice_take(&line, "LOST ");
	if (slice_take_number(&line, &count))
		reader->replay.diagnosis.lost_events += count;
	reader->has_overrun = true;
	if (cpu < reader->latest.count)
		reader->latest.items[cpu] = 0;
	return true;
}

static bool read_remark(struct reader *reader, struct slice line)
{
	uint64_t kept, written;
	if (slice_take(&line, "# entries-in-buffer/entries-written: ")) {
		reader->has_overrun |= slice_take_number(&line, &kept) && slice_take(&line, "/") &&
				       slice_take_number(&line, &written) && written > kept;
		return true;
	}
	return slice_empty(line) || *line.start == '#' || slice_starts(line, "cpus=") ||
	       slice_starts(line, "version = ") || slice_starts(line, "TRACE:") ||
	       slice_starts(line, "CPU ") || read_loss(reader, line);
}

static int read_line(void *context, struct slice line, uint64_t number, struct error *err)
{
	struct reader *reader = context;
	struct slice text = slice_trim_start(line);
	if (slice_take(&text, "=> "))
		return read_frame(reader, text, number, err);
	struct ftrace_header header;
	if (!ftrace_header_parse(line, &header) || header.cpu >= MOST_CPUS) {
		if (!read_remark(reader, text))
			unread_lines_add(&reader->unread, number);
		return 0;
	}
	if (header.counts_ticks)
		return error_set(
			err,
			"%s:%" PRIu64
			": its clock counts ticks, and not time; record with: echo mono > trace_clock, or trace-cmd record -C mono",
			reader->name, number);
	reader->owner = NULL;
	if (!begin_stack(reader, &header))
		read_event(reader, &header, number);
	else if (slice_take(&header.payload, "=> "))
		return read_frame(reader, header.payload, number, err);
	return 0;
}

static void add_faults(struct buf *out, const struct reader *reader)
{
	const struct diagnosis *diagnosis = &reader->replay.diagnosis;
	diagnosis_add_wake_faults(out, diagnosis, true);
	if (reader->has_overrun)
		buf_add_string(
			out, "\n  Its buffer overflowed, so waits may be missing or run together.");
	else if (diagnosis->cpu_gaps)
		buf_printf(
			out,
			"\n  Switches are missing in %s place%s: it was filtered, or lost events.",
			text_count(diagnosis->cpu_gaps).text, diagnosis->cpu_gaps > 1 ? "s" : "");
	if (diagnosis->no_stack == diagnosis->usable[PERF_SWITCH])
		buf_add_string(
			out,
			"\n  It has no stacks, so it tells who waited for whom, but not where or for what.");
	if (reader->unjudged_wakes > diagnosis->usable[PERF_WAKING] / 2)
		buf_add_string(
			out,
			"\n  Its wakes have no flags, so a thread that an interrupt landed on is taken for the waker.");
}

static void add_notes(struct reader *reader, struct events *events)
{
	struct buf *text = &reader->text;
	text->size = 0;
	unread_lines_tell(text, reader->unread, reader->name);
	if (text->size)
		events_note(events, "%s", buf_string(text));
	text->size = 0;
	add_faults(text, reader);
	if (text->size)
		events_note(events, "%s cannot give a full answer.%s" REMEDY, reader->name,
			    buf_string(text));
	else
		events_note(
			events,
			"%s is ftrace's text, which names only the kernel's frames, and has no CPU samples",
			reader->name);
}

static int read_events(struct input *input, const struct load_options *options,
		       struct events *events, struct error *err)
{
	(void)options;
	CLEANUP(reader_deinit)
	struct reader reader = { input_name(input),
				 { .events = events, .has_last_names = true },
				 .queue = xcalloc(QUEUE_SIZE, sizeof(struct queued)) };
	if (lines_read(input, read_line, &reader, err))
		return -1;
	while (reader.replayed < reader.added)
		replay_oldest(&reader);
	if (!reader.replay.diagnosis.usable[PERF_SWITCH])
		return error_set(err,
				 "%s is ftrace's text, but it has no sched_switch events" REMEDY,
				 reader.name);
	replay_finish(&reader.replay);
	add_notes(&reader, events);
	return 0;
}

const struct source ftrace_source = {
	.holds = "ftrace's text",
	.recognize = recognize,
	.origin = EVENTS_PERF_TEXT,
	.read_events = read_events,
};
