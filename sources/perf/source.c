#include "sources/perf/source.h"

#include "base/alloc.h"
#include "base/text.h"
#include "sources/perf/frame_origin.h"
#include "sources/perf/parse/payload.h"
#include "sources/perf/replay.h"
#include "sources/perf/sample_stacks.h"
#include "sources/symbol_names.h"

struct reading {
	struct replay replay;
	struct sample_stacks samples;
	bool is_of_scheduler; /* the text has such events, and so is not taken for its samples */
	struct buf text;
};

static void reading_deinit(struct reading *reading)
{
	perf_reader_close(reading->samples.reader);
	replay_deinit(&reading->replay);
	sample_stacks_deinit(&reading->samples);
	buf_deinit(&reading->text);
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

static uint32_t define_frame(void *context, uint32_t id)
{
	struct reading *reading = context;
	struct perf_frame frame = perf_reader_frame(reading->samples.reader, id);
	struct buf *text = &reading->text;
	text->size = 0;
	if (slice_empty(frame.symbol))
		symbol_name_add_unnamed(text, frame.module);
	else
		symbol_name_add(text, frame.symbol);

	AUTO_FREE char *line = source_line(frame.source);
	uint32_t flags = (frame_origin_is_kernel(&frame) ? FRAME_KERNEL : 0) |
			 (slice_empty(frame.symbol) ? FRAME_UNNAMED : 0);
	return events_frame(reading->replay.events,
			    (struct frame){ buf_string(text), line, flags });
}

static void add_note(struct events *events, char *note)
{
	if (note)
		events_note(events, "%s", note);
	free(note);
}

static int read_records(struct reading *reading, struct error *err)
{
	const struct perf_record *records;
	ssize_t count;
	while ((count = perf_reader_next(reading->samples.reader, &records, err)) > 0) {
		for (const struct perf_record *record = records; record < records + count;
		     record++) {
			reading->is_of_scheduler |=
				payload_expected(record->kind) || record->kind == PERF_SWITCH_OUT;
			if (!reading->is_of_scheduler)
				sample_stacks_add(&reading->samples, record);
			replay_add(&reading->replay, record);
		}
	}
	return (int)count;
}

static bool take_samples(struct reading *reading, const char *name, bool prefers_cpu,
			 struct either either)
{
	CLEANUP(buf_deinit) struct buf choice = { 0 };
	if (!sample_stacks_take(&reading->samples, prefers_cpu, either.profile, &choice))
		return false;
	struct buf note = { 0 };
	AUTO_FREE char *unread = perf_reader_unread_note(reading->samples.reader);
	uint64_t lost = reading->replay.diagnosis.lost_events;
	if (unread)
		buf_add_string(&note, unread);
	if (choice.size)
		buf_printf(&note, "%s%s: %s", note.size ? "\n" : "", name, buf_string(&choice));
	if (lost)
		buf_printf(&note, "%s%s: perf lost %s events; record with -m 64M",
			   note.size ? "\n" : "", name, text_count(lost).text);
	*either.note = note.size ? (char *)buf_string(&note) : NULL;
	return true;
}

static int read_either(struct input *input, const struct load_options *options,
		       struct either either, struct error *err)
{
	const char *name = input_name(input);
	CLEANUP(reading_deinit)
	struct reading reading = { { either.events, define_frame, .context = &reading },
				   .is_of_scheduler = !either.profile };
	struct perf_reader *reader = reading.samples.reader = perf_reader_open(
		input,
		&(struct perf_reader_options){ options->threads, { .sources = options->lines } },
		err);
	if (!reader || read_records(&reading, err))
		return -1;
	if (!reading.is_of_scheduler && take_samples(&reading, name, options->prefers_cpu, either))
		return READ_STACKS;
	if (diagnosis_check(&reading.replay.diagnosis, name, err))
		return -1;
	replay_finish(&reading.replay);
	events_trace(either.events)->host = events_text(either.events, perf_reader_host(reader));
	add_note(either.events, perf_reader_unread_note(reader));
	add_note(either.events, diagnosis_advice(&reading.replay.diagnosis, name, true));
	return READ_EVENTS;
}

const struct source perf_source = {
	.holds = "perf's samples",
	.origin = EVENTS_PERF_TEXT,
	.read_either = read_either,
};
