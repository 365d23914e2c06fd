#include "sources/folded/source.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/slice.h"

enum {
	BLOCK_SIZE = 64 << 10,
	MAX_TITLE_LINES = 8,
	MAX_VALUE_SIZE = 40,
};

/* No counter is larger than this, and sums of such values stay finite. */
static const double max_value = 1e20;

enum line_kind {
	LINE_BLANK,
	LINE_OTHER,
	LINE_BAD_VALUE, /* it ends in a number that cannot be read without a guess */
	LINE_FOLDED,
};

struct line {
	enum line_kind kind;
	struct slice stack, last_word;
	double value;
};

/*
 * A title such as "Profile of 2025" reads as a folded line too. So the first lines of that shape
 * are held back until the end of the file, when there is more to judge them by.
 */
struct held_line {
	char *name;
	double value;
	uint64_t number;
};

struct reader {
	const char *name;
	struct profile *profile;
	uint64_t number, folded_lines, two_column_lines;
	uint64_t skipped_lines, first_skipped; /* the lines that are not folded lines */
	bool past_title;
	VEC(struct held_line) held;
};

/* Old DOS files end in the last of these. */
static bool is_padding(char c)
{
	return c == ' ' || c == '\t' || c == '\x1a';
}

/* Files that were joined may have a byte order mark on any line. */
static struct slice trim(struct slice text)
{
	while (slice_take(&text, "\xef\xbb\xbf"))
		continue;
	while (!slice_empty(text) && is_padding(*text.start))
		text.start++;
	while (!slice_empty(text) && is_padding(text.end[-1]))
		text.end--;
	return text;
}

static enum line_kind parse_value(struct slice word, double *value)
{
	char text[MAX_VALUE_SIZE + 1], *end;
	size_t size = slice_size(word);
	if (size > MAX_VALUE_SIZE)
		return LINE_OTHER;
	memcpy(text, word.start, size);
	text[size] = '\0';
	if (strspn(text, "0123456789.,'+-eE") != size || !strpbrk(text, "0123456789"))
		return LINE_OTHER;
	*value = strtod(text, &end);
	return *end || *value < 0 || *value > max_value ? LINE_BAD_VALUE : LINE_FOLDED;
}

static struct line parse_line(struct slice text)
{
	text = trim(text);
	if (slice_empty(text) || slice_starts(text, "# "))
		return (struct line){ .kind = LINE_BLANK };
	const char *cut = text.end;
	while (cut > text.start && !is_padding(cut[-1]))
		cut--;
	struct line line = {
		.kind = LINE_OTHER,
		.stack = trim((struct slice){ text.start, cut }),
		.last_word = { cut, text.end },
	};
	if (cut > text.start && !slice_has(text, '\0'))
		line.kind = parse_value(line.last_word, &line.value);
	return line;
}

/*
 * Takes a line off the front of `text`, unless no line end is left. CRLF is one line end, so a CR
 * at the very end has to wait for what follows it.
 */
static bool take_line(struct slice *text, struct slice *line)
{
	const char *end = text->start;
	while (end < text->end && *end != '\n' && *end != '\r')
		end++;
	if (end == text->end || (end + 1 == text->end && *end == '\r'))
		return false;
	*line = (struct slice){ text->start, end };
	text->start = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
	return true;
}

/* Whether the line has a time as perf prints it: " 12.345678: ". */
static bool has_perf_time(struct slice line)
{
	for (const char *colon; (colon = slice_find(line, ": ")); line.start = colon + 1) {
		const char *digits = colon;
		while (digits > line.start && is_digit(digits[-1]))
			digits--;
		if (colon - digits >= 6 && digits > line.start && digits[-1] == '.')
			return true;
	}
	return false;
}

/* The first block must have about as many folded lines as others, apart from a title. */
static int recognize(struct input *input, struct error *err)
{
	const char *head;
	ssize_t size = input_peek(input, BLOCK_SIZE, &head, err);
	if (size <= 0)
		return (int)size;
	struct slice rest = slice_over(head, size), line;
	if (slice_has(rest, '\0'))
		return 0;

	size_t folded = 0, other = 0;
	for (bool more = true; more;) {
		more = take_line(&rest, &line);
		if (!more)
			line = (struct slice){ rest.start, rest.end - slice_has(rest, '\r') };
		enum line_kind kind = parse_line(line).kind;
		bool cut_short = !more && size == BLOCK_SIZE;
		/* A header of perf's may end in a number too, so it outweighs any title. */
		if (has_perf_time(line))
			other += MAX_TITLE_LINES + 2;
		else if (kind == LINE_FOLDED || ((kind == LINE_BAD_VALUE || cut_short) &&
						 kind != LINE_BLANK && slice_has(line, ';')))
			folded++;
		else
			other += kind != LINE_BLANK;
	}
	return folded && other <= folded + MAX_TITLE_LINES;
}

static void skip_line(struct reader *reader, uint64_t number)
{
	if (!reader->skipped_lines++ || number < reader->first_skipped)
		reader->first_skipped = number;
}

static int read_line(struct reader *reader, struct slice text, struct error *err)
{
	struct line line = parse_line(text);
	reader->number++;
	if (line.kind == LINE_BLANK)
		return 0;
	bool has_frames = slice_has(line.stack, ';');
	if (line.kind == LINE_BAD_VALUE && (has_frames || reader->past_title))
		return error_set(
			err,
			"%s:%" PRIu64
			": '%.*s' is not a value: write it as 1234 or 1234.5, from 0 to 1e20",
			reader->name, reader->number, (int)slice_size(line.last_word),
			line.last_word.start);
	if (line.kind != LINE_FOLDED) {
		skip_line(reader, reader->number);
		return 0;
	}
	if (profile_line_count(reader->profile) >= FOLDED_MAX_LINES)
		return error_set(err,
				 "%s:%" PRIu64
				 ": more than %d different stacks: keep fewer, with grep for one",
				 reader->name, reader->number, FOLDED_MAX_LINES);

	reader->past_title |=
		has_frames || !slice_has(line.stack, ' ') || reader->held.count == MAX_TITLE_LINES;
	if (!reader->past_title) {
		vec_push(&reader->held,
			 (struct held_line){ xstrndup(line.stack.start, slice_size(line.stack)),
					     line.value, reader->number });
		return 0;
	}
	reader->folded_lines++;
	reader->two_column_lines += parse_line(line.stack).kind == LINE_FOLDED;
	profile_add_text(reader->profile, line.stack.start, slice_size(line.stack), line.value);
	return 0;
}

static int read_lines(struct reader *reader, struct input *input, struct error *err)
{
	CLEANUP(buf_deinit) struct buf pending = { 0 };
	for (bool more = true; more;) {
		/* Reading as much again as is pending keeps the time for a long line linear. */
		size_t wanted = BLOCK_SIZE + pending.size;
		ssize_t size = input_read(input, buf_reserve(&pending, wanted), wanted, err);
		if (size < 0)
			return -1;
		pending.size += size;
		more = (size_t)size == wanted;
		if (!more)
			buf_add_char(&pending, '\n');

		struct slice rest = slice_over(pending.data, pending.size), line = { 0 };
		while (take_line(&rest, &line) && slice_size(line) <= FOLDED_MAX_LINE_SIZE)
			if (read_line(reader, line, err))
				return -1;
		if (slice_size(rest) > FOLDED_MAX_LINE_SIZE ||
		    slice_size(line) > FOLDED_MAX_LINE_SIZE)
			return error_set(
				err,
				"%s:%" PRIu64 ": a line is longer than %d MB: shorten its stack",
				reader->name, reader->number + 1, FOLDED_MAX_LINE_SIZE >> 20);
		memmove(pending.data, rest.start, slice_size(rest));
		pending.size = slice_size(rest);
	}
	return 0;
}

/* A held line is a title, unless its name is a frame elsewhere or the file has nothing else. */
static void settle_held_lines(struct reader *reader)
{
	bool alone = !reader->folded_lines || reader->held.count == MAX_TITLE_LINES;
	vec_foreach (line, &reader->held) {
		size_t size = strlen(line->name);
		bool two_columns = parse_line(slice_over(line->name, size)).kind == LINE_FOLDED;
		uint32_t frame;
		if (alone || intern_find(&reader->profile->frames, line->name, size, &frame) ||
		    (two_columns && reader->two_column_lines == reader->folded_lines)) {
			profile_add_text(reader->profile, line->name, size, line->value);
			reader->folded_lines++;
			reader->two_column_lines += two_columns;
		} else {
			skip_line(reader, line->number);
		}
		free(line->name);
	}
	vec_deinit(&reader->held);
}

/* In a diff's line such as "a;b 10 20", the first value was read as part of the last frame. */
static void drop_first_column(struct profile *profile)
{
	struct profile second = { 0 };
	CLEANUP(buf_deinit) struct buf text = { 0 };
	for (uint32_t i = 0; i < profile_line_count(profile); i++) {
		struct profile_line line = profile_line(profile, i);
		text.size = 0;
		for (size_t j = 0; j < line.count; j++) {
			buf_add_char(&text, ';');
			buf_add_string(&text, profile_frame(profile, line.frames[j]));
		}
		struct slice stack = parse_line(slice_over(text.data, text.size)).stack;
		profile_add_text(&second, stack.start, slice_size(stack), line.value);
	}
	profile_deinit(profile);
	*profile = second;
}

/* Returns NULL if there is nothing to tell. */
static char *write_note(const struct reader *reader, bool two_columns)
{
	struct buf text = { 0 };
	if (reader->skipped_lines)
		buf_printf(&text,
			   "%s: skipped %" PRIu64 " %s with no stack and value, from line %" PRIu64,
			   reader->name, reader->skipped_lines,
			   reader->skipped_lines == 1 ? "line" : "lines", reader->first_skipped);
	if (two_columns)
		buf_printf(&text, "%s: every line has two values, and only the second is used",
			   reader->skipped_lines ? "; also" : reader->name);
	if (text.size)
		buf_string(&text);
	return text.data;
}

static int read_stacks(struct input *input, const struct load_options *options,
		       struct profile *profile, char **note, struct error *err)
{
	(void)options;
	struct reader reader = { .name = input_name(input), .profile = profile };
	int status = read_lines(&reader, input, err);
	settle_held_lines(&reader);
	if (status)
		return -1;
	if (!reader.folded_lines)
		return error_set(err, "%s: no folded lines: each should read like 'main;work 12'",
				 reader.name);
	bool two_columns = reader.two_column_lines == reader.folded_lines;
	if (two_columns)
		drop_first_column(profile);
	*note = write_note(&reader, two_columns);
	return 0;
}

const struct source folded_source = {
	.holds = "folded lines",
	.recognize = recognize,
	.read_stacks = read_stacks,
};
