#include "sources/perf/parse/stack_parser.h"

#include "sources/perf/parse/header.h"

void stack_parser_deinit(struct stack_parser *parser)
{
	frame_cache_deinit(&parser->frames);
	stack_cache_deinit(&parser->stacks);
}

/*
 * Adds the frame in `line`, which is the cursor's line or the end of it. Then it moves past that
 * line, and past a source line below it. Returns false if `line` is not a frame.
 */
static inline bool read_frame(struct stack_parser *parser, struct line_cursor *cursor,
			      struct slice line)
{
	struct slice below = line_at(cursor, cursor->line + 1);
	bool has_source = *below.start == ' ' && frame_is_source_line(below);
	uint32_t id =
		frame_cache_id(&parser->frames, line, has_source ? below : (struct slice){ 0 });
	if (!id)
		return false;
	vec_push(&cursor->batch->frames, id);
	cursor->line += 1 + has_source;
	return true;
}

/* Whether a line in a stack starts the next record, though no blank line came first. */
static bool interrupts_stack(const struct line_cursor *cursor, struct slice line)
{
	struct perf_record record;
	struct slice rest;
	enum header_evidence evidence = header_parse(line, &record, &rest);
	if (record.has_time || record.kind != PERF_OTHER)
		return true;
	if (slice_empty(record.event))
		return evidence == HEADER_SURE && record.tid != PERF_NO_ID;
	return evidence == HEADER_SURE ||
	       (slice_empty(rest) && line_is_tabbed_frame(line_at(cursor, cursor->line + 1)));
}

/*
 * Reads lines up to the end of the stack, and returns whether they were all frames. `tabbed` says
 * that the stack's frames are known to start with a tab.
 */
static bool read_stack_lines(struct stack_parser *parser, struct line_cursor *cursor, bool tabbed)
{
	bool clean = true;
	for (;;) {
		struct slice line = line_at(cursor, cursor->line);
		if (*line.start == '\t' && read_frame(parser, cursor, line)) {
			tabbed = true;
			continue;
		}
		if (line_is_blank(line))
			return clean;
		if (interrupts_stack(cursor, line))
			return false;
		/* Tabs do not survive every editor and web page. */
		if (!tabbed && read_frame(parser, cursor, line))
			continue;
		clean = false;
		cursor->line++;
		if (line_is_remark(line))
			continue;
		if (frame_is_trailer_line(line)) {
			cursor->blanks = 1;
			return false;
		}
		line_count_as_unread(cursor, cursor->line - 1);
	}
}

/*
 * Returns the first line after those that look like a stack. It also makes a cheap hash of them,
 * from the last eight digits of each address.
 */
static inline size_t guess_stack_end(const struct line_cursor *cursor, uint64_t *hash)
{
	uint64_t sum = 0;
	size_t line = cursor->line;
	for (const char *start; *(start = line_at(cursor, line).start) == '\t';) {
		sum = (sum << 7 | sum >> 57) + load64(start + 9) * 0x9e3779b97f4a7c15;
		if (*line_at(cursor, ++line).start == ' ' &&
		    frame_is_source_line(line_at(cursor, line)))
			line++;
	}
	*hash = mix64(sum, cursor->starts[line] - cursor->starts[cursor->line]) >> 1;
	return line;
}

void stack_parser_read_stack(struct stack_parser *parser, struct line_cursor *cursor)
{
	/*
	 * If the last guess ran past this line, a header came in the middle of it. Guessing again
	 * at each such header would take quadratic time.
	 */
	if (cursor->line < parser->guessed_end) {
		read_stack_lines(parser, cursor, true);
		return;
	}
	struct batch *batch = cursor->batch;
	uint64_t hash;
	size_t first = batch->frames.count, end = guess_stack_end(cursor, &hash);
	parser->guessed_end = end;
	struct slice text = { line_at(cursor, cursor->line).start, line_at(cursor, end).start };
	const struct cached_stack *known = NULL;
	bool wanted = false;
	if (end > cursor->line && line_is_blank(line_at(cursor, end)))
		known = stack_cache_find(&parser->stacks, text, hash, &wanted);
	if (known) {
		vec_reserve(&batch->frames, first + known->frame_count);
		memcpy(batch->frames.items + first, known->frames,
		       known->frame_count * sizeof(uint32_t));
		batch->frames.count += known->frame_count;
		cursor->line = end;
		return;
	}
	/*
	 * The lines are looked up many at a time, for as long as they are plain frames. The last of
	 * them is left to the slower loop if a source line may belong to it.
	 */
	vec_reserve(&batch->frames, first + (end - cursor->line));
	size_t done = frame_cache_ids(&parser->frames, cursor->text, cursor->starts + cursor->line,
				      end - cursor->line, batch->frames.items + first);
	done -= done && *line_at(cursor, cursor->line + done).start == ' ';
	batch->frames.count += done;
	cursor->line += done;
	if (read_stack_lines(parser, cursor, true) && wanted && cursor->line == end)
		stack_cache_add(&parser->stacks, text, hash, batch->frames.items + first,
				batch->frames.count - first);
}

void stack_parser_read_frames(struct stack_parser *parser, struct line_cursor *cursor,
			      struct perf_record *record, struct slice rest)
{
	struct slice header = line_at(cursor, cursor->line),
		     below = line_at(cursor, cursor->line + 1);
	size_t first = cursor->batch->frames.count;
	/*
	 * A payload may end in a newline, as those of printk do. That leaves a blank line above the
	 * stack.
	 */
	bool has_gap = line_is_blank(below) && !slice_empty(rest) &&
		       line_is_tabbed_frame(line_at(cursor, cursor->line + 2));
	if (has_gap || line_is_tabbed_frame(below)) {
		record->has_stack = true;
		cursor->line += 1 + has_gap;
		stack_parser_read_stack(parser, cursor);
		return;
	}
	struct slice own = header_own_frame(rest);
	if (!slice_empty(own) && read_frame(parser, cursor, frame_without_trailer(own)))
		return;
	cursor->line++;
	bool padded = header_is_padded(header);
	if (!padded || frame_skip_any_address(below))
		read_stack_lines(parser, cursor, false);
	record->has_stack = cursor->batch->frames.count > first ||
			    (!padded && line_is_blank(below) && cursor->line < cursor->line_count);
}
