#include "sources/perf/walk.h"

#include "sources/perf/header.h"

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

struct walk walk_start(struct parser *parser, const struct chunk *chunk, struct batch *batch)
{
	size_t count = index_lines(parser, &chunk->text);
	return (struct walk){ .parser = parser,
			      .batch = batch,
			      .text = chunk->text.data,
			      .starts = parser->line_starts.items,
			      .line_count = count,
			      .blanks = 1 };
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

void walk_stack(struct walk *walk)
{
	/* A header came in the middle of that guess. Guessing anew each time would be quadratic. */
	if (walk->line < walk->guessed_end) {
		read_stack_lines(walk, true);
		return;
	}
	struct batch *batch = walk->batch;
	uint64_t hash;
	size_t first = batch->frames.count, end = guess_stack_end(walk, &hash);
	walk->guessed_end = end;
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

void walk_frames(struct walk *walk, struct perf_record *record, struct slice rest)
{
	struct slice header = line_at(walk, walk->line), below = line_at(walk, walk->line + 1);
	size_t first = walk->batch->frames.count;
	/* A payload that ends in a newline, as a printk's may, leaves a blank line above the stack.
	 */
	bool has_gap = is_blank(below) && !slice_empty(rest) &&
		       is_tabbed_frame(line_at(walk, walk->line + 2));
	if (has_gap || is_tabbed_frame(below)) {
		record->has_stack = true;
		walk->line += 1 + has_gap;
		walk_stack(walk);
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
