#include "sources/folded/source.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "sources/lines.h"

enum {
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
	LINE_STACKLESS, /* a space and a value: a profiler could take no stack */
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

static struct slice trim(struct slice text)
{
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
	bool is_indented = !slice_empty(text) && is_padding(*text.start);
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
	else if (cut == text.start && is_indented && parse_value(text, &line.value) == LINE_FOLDED)
		line.kind = LINE_STACKLESS;
	return line;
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
	struct line_splitter head;
	if (lines_peek(input, &head, err))
		return -1;
	bool goes_on = slice_size(head.rest) == LINES_HEAD_SIZE;
	size_t folded = 0, other = 0;
	for (struct slice line; lines_take(&head, true, &line);) {
		enum line_kind kind = parse_line(line).kind;
		bool cut_short = goes_on && line.end == head.rest.end;
		/* A header of perf's may end in a number too, so it outweighs any title. */
		if (has_perf_time(line))
			other += MAX_TITLE_LINES + 2;
		else if (kind == LINE_FOLDED || ((kind == LINE_BAD_VALUE || cut_short) &&
						 kind != LINE_BLANK && slice_has(line, ';')))
			folded++;
		else
			other += kind != LINE_BLANK && kind != LINE_STACKLESS;
	}
	return folded && other <= folded + MAX_TITLE_LINES;
}

static void skip_line(struct reader *reader, uint64_t number)
{
	if (!reader->skipped_lines++ || number < reader->first_skipped)
		reader->first_skipped = number;
}

static int read_line(void *context, struct slice text, uint64_t number, struct error *err)
{
	struct reader *reader = context;
	struct line line = parse_line(text);
	reader->number = number;
	if (line.kind == LINE_STACKLESS)
		profile_add_text(reader->profile, "", 0, line.value);
	if (line.kind == LINE_BLANK || line.kind == LINE_STACKLESS)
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
	if (profile_line_count(reader->profile) >= PROFILE_MAX_LINES)
		return error_set(err,
				 "%s:%" PRIu64
				 ": more than %d different stacks: keep fewer, with grep for one",
				 reader->name, reader->number, PROFILE_MAX_LINES);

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
		profile_add_line_text(&text, profile, line);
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
	int status = lines_read(input, read_line, &reader, err);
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
