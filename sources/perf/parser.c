#include "sources/perf/parser.h"

#include "sources/perf/header.h"
#include "sources/perf/payload.h"
#include "sources/perf/walk.h"

enum {
	/* How many more lines a payload may take, when its names hold newlines. */
	PAYLOAD_EXTRA_LINES = 4
};

void parser_deinit(struct parser *parser)
{
	frame_cache_deinit(&parser->frames);
	stack_cache_deinit(&parser->stacks);
	vec_deinit(&parser->line_starts);
}

void batch_deinit(struct batch *batch)
{
	vec_deinit(&batch->records);
	vec_deinit(&batch->frames);
}

static void refuse(struct walk *walk, size_t line, const char *refusal)
{
	if (!walk->batch->refusal) {
		walk->batch->refusal = refusal;
		walk->batch->refused_line = line;
	}
}

/* Reads the payload, which a name with a newline in it carries over to the next lines. */
static void read_payload(struct walk *walk, struct perf_record *record, struct slice rest)
{
	struct perf_payload *payload = &record->payload;
	record->has_payload = payload_parse(record->kind, rest, payload);
	if (record->has_payload || slice_empty(rest))
		return;
	for (size_t line = walk->line + 1;
	     line <= walk->line + PAYLOAD_EXTRA_LINES && line < walk->line_count; line++) {
		rest.end = slice_trim_end(line_at(walk, line)).end;
		if (payload_parse(record->kind, rest, payload) &&
		    slice_size(payload->task.name) <= PERF_NAME_LIMIT &&
		    slice_size(payload->next.name) <= PERF_NAME_LIMIT) {
			record->has_payload = true;
			walk->line = line;
			return;
		}
	}
	/* An address or nothing follows the name when perf was not asked for payloads. */
	if (!frame_skip_any_address((struct slice){ rest.start, line_at(walk, walk->line).end }))
		count_unread(walk, walk->line);
}

static inline struct perf_record *start_record(struct walk *walk)
{
	vec_reserve(&walk->batch->records, walk->batch->records.count + 1);
	return walk->batch->records.items + walk->batch->records.count;
}

static void keep_record(struct walk *walk, struct perf_record *record, size_t first_frame)
{
	record->frame_count = walk->batch->frames.count - first_frame;
	if (record->frame_count > PERF_STACK_LIMIT)
		refuse(walk, walk->record_line, "a stack of more than 100,000 frames");
	walk->batch->records.count++;
}

static bool is_header(const struct walk *walk, struct slice line, struct perf_record *record,
		      struct slice *rest)
{
	enum header_evidence evidence = header_parse(line, record, rest);
	if (evidence == HEADER_NONE || (!record->has_time && is_tabbed_frame(line)))
		return false;
	/* Comments start with '#', but so may a name. */
	if (evidence == HEADER_SURE &&
	    (*line.start != '#' || (record->has_time && record->tid != PERF_NO_ID)))
		return true;
	return is_tabbed_frame(line_at(walk, walk->line + 1));
}

/*
 * Whether the walk's line is the start of a name that a newline breaks, as `echo name >
 * /proc/self/comm` leaves one. A short stray line looks the same, so the header below must bear it
 * out: its own name is empty, the two fill a padded name, or its payload has the whole name.
 */
static bool is_broken_header(struct walk *walk, struct slice line, struct perf_record *record,
			     struct slice *rest)
{
	if (slice_size(line) > PERF_NAME_LIMIT ||
	    header_parse(line_at(walk, walk->line + 1), record, rest) != HEADER_SURE ||
	    record->tid == PERF_NO_ID)
		return false;
	struct slice name = { slice_trim_start(line).start,
			      slice_empty(record->comm) ? line.end + 1 : record->comm.end };
	size_t size = line.end - name.start;
	bool in_payload = slice_size(*rest) > size &&
			  memcmp(rest->end - size, name.start, size) == 0 &&
			  (*(rest->end - size - 1) == '=' || *(rest->end - size - 1) == ' ');
	bool padded = *line.start == ' ' && name.end - line.start == PERF_NAME_LIMIT + 1;
	if (slice_size(name) > PERF_NAME_LIMIT ||
	    !(slice_empty(record->comm) || padded || in_payload))
		return false;
	record->comm = name;
	walk->line++;
	return true;
}

static void read_record(struct walk *walk, struct perf_record *record, struct slice rest)
{
	size_t first_frame = walk->batch->frames.count;
	if (record->kind == PERF_OTHER) {
		record->kind = payload_kind(record->event);
		size_t header_line = walk->line;
		if (payload_expected(record->kind))
			read_payload(walk, record, rest);
		if (walk->line != header_line)
			rest = slice_trim_end(line_at(walk, walk->line));
		walk_frames(walk, record, rest);
	} else {
		walk->line++;
	}
	if (record->kind != PERF_SIDE_BAND)
		keep_record(walk, record, first_frame);
}

/* With no field for the header, perf prints an empty line in its place. */
static void read_headless_record(struct walk *walk, struct perf_record *record)
{
	struct slice line = line_at(walk, walk->line), rest;
	size_t first_frame = walk->batch->frames.count;
	header_parse((struct slice){ line.start, line.start }, record, &rest);
	record->has_stack = true;
	walk_stack(walk);
	keep_record(walk, record, first_frame);
}

static void read_remark(struct walk *walk, struct slice line)
{
	if (slice_take(&line, "# hostname : "))
		walk->batch->host = slice_trim(line);
	walk->line++;
}

static void read_next(struct walk *walk)
{
	struct slice line = line_at(walk, walk->line), rest;
	if (is_blank(line)) {
		walk->blanks++;
		walk->line++;
		return;
	}
	size_t blanks = walk->blanks;
	walk->blanks = 0;
	walk->record_line = walk->line;
	struct perf_record *record = start_record(walk);
	if (is_header(walk, line, record, &rest) || is_broken_header(walk, line, record, &rest))
		read_record(walk, record, rest);
	else if (blanks >= 2 && is_tabbed_frame(line))
		read_headless_record(walk, record);
	else if (is_remark(line))
		read_remark(walk, line);
	else
		count_unread(walk, walk->line++);
}

static void check_line_sizes(struct walk *walk)
{
	for (size_t line = 0; line < walk->line_count; line++)
		if (slice_size(line_at(walk, line)) > PERF_LINE_LIMIT)
			refuse(walk, line, "a line of more than 1 MiB");
}

void parser_parse(struct parser *parser, const struct chunk *chunk, struct batch *batch)
{
	*batch = (struct batch){ .records = batch->records, .frames = batch->frames };
	batch->records.count = batch->frames.count = 0;
	struct walk walk = walk_start(parser, chunk, batch);
	batch->line_count = walk.line_count;
	if (chunk->text.size > PERF_LINE_LIMIT)
		check_line_sizes(&walk);
	while (walk.line < walk.line_count && !batch->refusal)
		read_next(&walk);
	if (chunk->endless)
		refuse(&walk, walk.record_line, "a record of more than 32 MiB");

	size_t first = 0;
	vec_foreach (record, &batch->records) {
		record->frames = record->frame_count ? batch->frames.items + first : NULL;
		first += record->frame_count;
	}
}
