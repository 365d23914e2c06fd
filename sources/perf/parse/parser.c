#include "sources/perf/parse/parser.h"

#include "sources/perf/parse/header.h"
#include "sources/perf/parse/payload.h"

enum {
	/* How many more lines a payload may take, when its names hold newlines. */
	PAYLOAD_EXTRA_LINES = 4
};

void parser_deinit(struct parser *parser)
{
	stack_parser_deinit(&parser->stacks);
	vec_deinit(&parser->lines.starts);
}

static void refuse(struct line_cursor *cursor, size_t line, const char *refusal)
{
	if (!cursor->batch->refusal) {
		cursor->batch->refusal = refusal;
		cursor->batch->refused_line = line;
	}
}

/* Reads the payload. If a name in it holds a newline, it runs on over the next lines. */
static void read_payload(struct line_cursor *cursor, struct perf_record *record, struct slice rest)
{
	struct perf_payload *payload = &record->payload;
	record->has_payload = payload_parse(record->kind, rest, payload);
	if (record->has_payload || slice_empty(rest))
		return;
	for (size_t line = cursor->line + 1;
	     line <= cursor->line + PAYLOAD_EXTRA_LINES && line < cursor->line_count; line++) {
		rest.end = slice_trim_end(line_at(cursor, line)).end;
		if (payload_parse(record->kind, rest, payload) &&
		    slice_size(payload->task.name) <= PERF_NAME_LIMIT &&
		    slice_size(payload->next.name) <= PERF_NAME_LIMIT) {
			record->has_payload = true;
			cursor->line = line;
			return;
		}
	}
	/* When perf was not asked for payloads, an address or nothing follows the event's name. */
	if (!frame_skip_any_address(
		    (struct slice){ rest.start, line_at(cursor, cursor->line).end }))
		line_count_as_unread(cursor, cursor->line);
}

static inline struct perf_record *start_record(struct line_cursor *cursor)
{
	vec_reserve(&cursor->batch->records, cursor->batch->records.count + 1);
	return cursor->batch->records.items + cursor->batch->records.count;
}

static void keep_record(struct line_cursor *cursor, struct perf_record *record, size_t first_frame)
{
	record->frame_count = cursor->batch->frames.count - first_frame;
	if (record->frame_count > PERF_STACK_LIMIT)
		refuse(cursor, cursor->record_line, "a stack of more than 100,000 frames");
	cursor->batch->records.count++;
}

static bool is_header(const struct line_cursor *cursor, struct slice line,
		      struct perf_record *record, struct slice *rest)
{
	enum header_evidence evidence = header_parse(line, record, rest);
	if (evidence == HEADER_NONE || (!record->has_time && line_is_tabbed_frame(line)))
		return false;
	/* Comments start with '#', but so may a name. */
	if (evidence == HEADER_SURE &&
	    (*line.start != '#' || (record->has_time && record->tid != PERF_NO_ID)))
		return true;
	return line_is_tabbed_frame(line_at(cursor, cursor->line + 1));
}

/*
 * Whether the cursor's line is the first part of a header whose name holds a newline, as after
 * `echo name > /proc/self/comm`. A short stray line looks the same, so the header on the next line
 * must confirm it in one of three ways: its own name is empty, the two parts together fill a padded
 * name, or its payload has the whole name.
 */
static bool is_broken_header(struct line_cursor *cursor, struct slice line,
			     struct perf_record *record, struct slice *rest)
{
	if (slice_size(line) > PERF_NAME_LIMIT ||
	    header_parse(line_at(cursor, cursor->line + 1), record, rest) != HEADER_SURE ||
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
	cursor->line++;
	return true;
}

static void read_record(struct parser *parser, struct line_cursor *cursor,
			struct perf_record *record, struct slice rest)
{
	size_t first_frame = cursor->batch->frames.count;
	if (record->kind == PERF_OTHER) {
		record->kind = payload_kind(record->event);
		size_t header_line = cursor->line;
		if (payload_expected(record->kind))
			read_payload(cursor, record, rest);
		if (cursor->line != header_line)
			rest = slice_trim_end(line_at(cursor, cursor->line));
		stack_parser_read_frames(&parser->stacks, cursor, record, rest);
	} else {
		cursor->line++;
	}
	if (record->kind != PERF_SIDE_BAND)
		keep_record(cursor, record, first_frame);
}

/* If perf was asked for no field of the header, it prints an empty line in its place. */
static void read_headless_record(struct parser *parser, struct line_cursor *cursor,
				 struct perf_record *record)
{
	struct slice line = line_at(cursor, cursor->line), rest;
	size_t first_frame = cursor->batch->frames.count;
	header_parse((struct slice){ line.start, line.start }, record, &rest);
	record->has_stack = true;
	stack_parser_read_stack(&parser->stacks, cursor);
	keep_record(cursor, record, first_frame);
}

static void read_remark(struct line_cursor *cursor, struct slice line)
{
	if (slice_take(&line, "# hostname : "))
		cursor->batch->host = slice_trim(line);
	cursor->line++;
}

static void read_next(struct parser *parser, struct line_cursor *cursor)
{
	struct slice line = line_at(cursor, cursor->line), rest;
	if (line_is_blank(line)) {
		cursor->blanks++;
		cursor->line++;
		return;
	}
	size_t blanks = cursor->blanks;
	cursor->blanks = 0;
	cursor->record_line = cursor->line;
	struct perf_record *record = start_record(cursor);
	if (is_header(cursor, line, record, &rest) || is_broken_header(cursor, line, record, &rest))
		read_record(parser, cursor, record, rest);
	else if (blanks >= 2 && line_is_tabbed_frame(line))
		read_headless_record(parser, cursor, record);
	else if (line_is_remark(line))
		read_remark(cursor, line);
	else
		line_count_as_unread(cursor, cursor->line++);
}

static void check_line_sizes(struct line_cursor *cursor)
{
	for (size_t line = 0; line < cursor->line_count; line++)
		if (slice_size(line_at(cursor, line)) > PERF_LINE_LIMIT)
			refuse(cursor, line, "a line of more than 1 MiB");
}

void parser_parse(struct parser *parser, const struct chunk *chunk, struct batch *batch)
{
	*batch = (struct batch){ .records = batch->records, .frames = batch->frames };
	batch->records.count = batch->frames.count = 0;
	struct line_cursor cursor = line_cursor_start(&parser->lines, &chunk->text, batch);
	parser->stacks.guessed_end = 0;
	batch->line_count = cursor.line_count;
	if (chunk->text.size > PERF_LINE_LIMIT)
		check_line_sizes(&cursor);
	while (cursor.line < cursor.line_count && !batch->refusal)
		read_next(parser, &cursor);
	if (chunk->endless)
		refuse(&cursor, cursor.record_line, "a record of more than 32 MiB");

	size_t first = 0;
	vec_foreach (record, &batch->records) {
		record->frames = record->frame_count ? batch->frames.items + first : NULL;
		first += record->frame_count;
	}
}
