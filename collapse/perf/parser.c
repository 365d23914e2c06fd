#include "collapse/perf/parser.h"

#include "collapse/perf/frame.h"
#include "collapse/perf/header.h"
#include "collapse/perf/payload.h"

enum {
	/* How many more lines a payload may take, when its names hold newlines. */
	PAYLOAD_EXTRA_LINES = 4
};

/* The walk through one chunk. */
struct walk {
	struct parser *parser;
	struct batch *batch;
	const char *text;
	const uint32_t *starts; /* of each line, and of two empty ones after the last */
	size_t line, line_count;
	size_t record_line; /* where the last record began */
	size_t blanks;      /* how many blank lines lie just behind */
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

/* Fills in line_starts and returns the number of lines. */
static size_t index_lines(struct parser *parser, const struct buf *text)
{
	enum {
		STRIDE = 4096
	};
	size_t count = 0;
	for (size_t from = 0; from <= text->size; from += STRIDE) {
		vec_reserve(&parser->line_starts, count + STRIDE + 4);
		uint32_t *last = parser->line_starts.items + count;
		size_t to = from + STRIDE < text->size ? from + STRIDE : text->size;
		for (size_t at = from; at < to; at += 64) {
			uint64_t bits = find64(text->data + at, '\n');
			/* Three stores that may be wasted cost less than a branch that is missed.
			 */
			do {
#pragma GCC unroll 3
				for (int i = 0; i < 3; i++) {
					last[1] =
						at + 1 + __builtin_ctzll(bits | UINT64_C(1) << 63);
					last += bits != 0;
					bits &= bits - 1;
				}
			} while (bits);
		}
		count = last - parser->line_starts.items;
	}
	uint32_t *starts = parser->line_starts.items;
	starts[0] = 0;
	starts[count + 1] = starts[count] + 1;
	starts[count + 2] = starts[count] + 2;
	return count;
}

static inline struct slice line_at(const struct walk *walk, size_t line)
{
	return (struct slice){ walk->text + walk->starts[line],
			       walk->text + walk->starts[line + 1] - 1 };
}

static inline bool is_blank(struct slice line)
{
	return slice_empty(slice_trim_end(line));
}

static inline bool is_tabbed_frame(struct slice line)
{
	return *line.start == '\t' && frame_skip_address(line);
}

static void refuse(struct walk *walk, size_t line, const char *refusal)
{
	if (!walk->batch->refusal) {
		walk->batch->refusal = refusal;
		walk->batch->refused_line = line;
	}
}

static void count_unread(struct walk *walk, size_t line)
{
	if (!walk->batch->unread_count++) {
		walk->batch->first_unread_line = line;
		walk->batch->first_unread = slice_trim_end(line_at(walk, line));
	}
}

/* Lines that hold no event: comments, source code, and the second lines of side-band records. */
static bool is_remark(struct slice line)
{
	return *line.start == '#' || (*line.start == '|' && is_digit(line.start[1])) ||
	       slice_starts(line, "\t\t");
}

/* Adds the frame on `line`, which ends the walk's line, and moves past it and its source line. */
static inline bool read_frame(struct walk *walk, struct slice line)
{
	struct slice below = line_at(walk, walk->line + 1);
	bool has_source = *below.start == ' ' && frame_is_source_line(below);
	uint32_t id = frame_cache_id(&walk->parser->frames, line,
				     has_source ? below : (struct slice){ 0 });
	if (!id)
		return false;
	vec_push(&walk->batch->frames, id);
	walk->line += 1 + has_source;
	return true;
}

/* Whether a line in a stack starts the next record, though no blank line came first. */
static bool interrupts_stack(const struct walk *walk, struct slice line)
{
	struct perf_record record;
	struct slice rest;
	enum header_evidence evidence = header_parse(line, &record, &rest);
	if (record.has_time || record.kind != PERF_OTHER)
		return true;
	if (slice_empty(record.event))
		return evidence == HEADER_SURE && record.tid != PERF_NO_ID;
	return evidence == HEADER_SURE ||
	       (slice_empty(rest) && is_tabbed_frame(line_at(walk, walk->line + 1)));
}

/* Reads lines up to the end of the stack, and returns whether they were all frames. */
static bool read_stack_lines(struct walk *walk, bool tabbed)
{
	bool clean = true;
	for (;;) {
		struct slice line = line_at(walk, walk->line);
		if (*line.start == '\t' && read_frame(walk, line)) {
			tabbed = true;
			continue;
		}
		if (is_blank(line))
			return clean;
		if (interrupts_stack(walk, line))
			return false;
		/* Tabs do not survive every editor and web page. */
		if (!tabbed && read_frame(walk, line))
			continue;
		clean = false;
		walk->line++;
		if (is_remark(line))
			continue;
		if (frame_is_trailer_line(line)) {
			walk->blanks = 1;
			return false;
		}
		count_unread(walk, walk->line - 1);
	}
}

/* The first line after those that look like a stack. The hash takes each address's last digits. */
static inline size_t guess_stack_end(const struct walk *walk, uint64_t *hash)
{
	uint64_t sum = 0;
	size_t line = walk->line;
	for (const char *start; *(start = line_at(walk, line).start) == '\t';) {
		sum = (sum << 7 | sum >> 57) + load64(start + 9) * 0x9e3779b97f4a7c15;
		if (*line_at(walk, ++line).start == ' ' &&
		    frame_is_source_line(line_at(walk, line)))
			line++;
	}
	*hash = mix64(sum, walk->starts[line] - walk->starts[walk->line]) >> 1;
	return line;
}

static void read_stack(struct walk *walk)
{
	struct batch *batch = walk->batch;
	uint64_t hash;
	size_t first = batch->frames.count, end = guess_stack_end(walk, &hash);
	struct slice text = { line_at(walk, walk->line).start, line_at(walk, end).start };
	const struct cached_stack *known = NULL;
	bool wanted = false;
	if (end > walk->line && is_blank(line_at(walk, end)))
		known = stack_cache_find(&walk->parser->stacks, text, hash, &wanted);
	if (known) {
		vec_reserve(&batch->frames, first + known->frame_count);
		memcpy(batch->frames.items + first, known->frames,
		       known->frame_count * sizeof(uint32_t));
		batch->frames.count += known->frame_count;
		walk->line = end;
		return;
	}
	/* The last line of a run is left to the slower loop if a source line may belong to it. */
	vec_reserve(&batch->frames, first + (end - walk->line));
	size_t done = frame_cache_ids(&walk->parser->frames, walk->text, walk->starts + walk->line,
				      end - walk->line, batch->frames.items + first);
	done -= done && *line_at(walk, walk->line + done).start == ' ';
	batch->frames.count += done;
	walk->line += done;
	if (read_stack_lines(walk, true) && wanted && walk->line == end)
		stack_cache_add(&walk->parser->stacks, text, hash, batch->frames.items + first,
				batch->frames.count - first);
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

/* Reads the frames that belong to the header on the walk's line, and moves past them. */
static void read_frames(struct walk *walk, struct perf_record *record, struct slice rest)
{
	struct slice header = line_at(walk, walk->line), below = line_at(walk, walk->line + 1);
	size_t first = walk->batch->frames.count;
	if (is_tabbed_frame(below)) {
		record->has_stack = true;
		walk->line++;
		read_stack(walk);
		return;
	}
	struct slice own = header_own_frame(rest);
	if (!slice_empty(own) && read_frame(walk, frame_without_trailer(own)))
		return;
	walk->line++;
	bool padded = header_is_padded(header);
	if (!padded || frame_skip_any_address(below))
		read_stack_lines(walk, false);
	record->has_stack = walk->batch->frames.count > first ||
			    (!padded && is_blank(below) && walk->line < walk->line_count);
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
	if (record->has_time)
		return *line.start != '#' || record->tid != PERF_NO_ID;
	if (evidence == HEADER_NONE || is_tabbed_frame(line))
		return false;
	return (evidence == HEADER_SURE && *line.start != '#') ||
	       (is_tabbed_frame(line_at(walk, walk->line + 1)) &&
		(*line.start != '#' || record->tid != PERF_NO_ID));
}

/*
 * Whether the walk's line is the start of a name that a newline breaks, as `echo name >
 * /proc/self/comm` leaves one. A short stray line looks the same, so the header below must bear it
 * out: its own name is empty, or its payload has the whole name.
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
	if (slice_size(name) > PERF_NAME_LIMIT || !(slice_empty(record->comm) || in_payload))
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
		read_frames(walk, record, rest);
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
	read_stack(walk);
	keep_record(walk, record, first_frame);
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
		walk->line++;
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
	batch->line_count = index_lines(parser, &chunk->text);
	struct walk walk = { .parser = parser,
			     .batch = batch,
			     .text = chunk->text.data,
			     .starts = parser->line_starts.items,
			     .line_count = batch->line_count,
			     .blanks = 1 };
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
