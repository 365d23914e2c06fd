#include "collapse/folded_reader.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/buf.h"

enum {
	BLOCK_SIZE = 64 << 10,
	MAX_TITLE_LINES = 8,
	MAX_VALUE_SIZE = 40,
};

/* Sums of such values stay finite, and no counter is larger. */
static const double max_value = 1e20;

struct slice {
	const char *data;
	size_t size;
};

enum line_kind {
	LINE_BLANK,
	LINE_OTHER,
	LINE_BAD_VALUE, /* ends in digits that cannot be taken without a guess */
	LINE_FOLDED,
};

struct line {
	enum line_kind kind;
	struct slice stack, last_word;
	double value;
};

/* "Profile of 2025" above the stacks reads as a line too, so such lines wait for the end. */
struct held_line {
	char *name;
	double value;
	uint64_t number;
};

struct reader {
	const char *name;
	struct profile *profile;
	struct folded_notes *notes;
	uint64_t number, folded_lines, two_column_lines;
	bool past_title;
	VEC(struct held_line) held;
};

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\x1a'; /* the last ends old DOS files */
}

static bool slice_starts(struct slice text, const char *prefix)
{
	return text.size >= strlen(prefix) && !memcmp(text.data, prefix, strlen(prefix));
}

static bool slice_has(struct slice text, char c)
{
	return memchr(text.data, c, text.size);
}

static struct slice trim(struct slice text)
{
	while (slice_starts(text, "\xef\xbb\xbf"))
		text = (struct slice){ text.data + 3, text.size - 3 };
	while (text.size && is_blank(text.data[0]))
		text = (struct slice){ text.data + 1, text.size - 1 };
	while (text.size && is_blank(text.data[text.size - 1]))
		text.size--;
	return text;
}

static enum line_kind parse_value(struct slice word, double *value)
{
	char text[MAX_VALUE_SIZE + 1], *end;
	if (word.size > MAX_VALUE_SIZE)
		return LINE_OTHER;
	memcpy(text, word.data, word.size);
	text[word.size] = '\0';
	if (strspn(text, "0123456789.,'+-eE") != word.size || !strpbrk(text, "0123456789"))
		return LINE_OTHER;
	*value = strtod(text, &end);
	return *end || *value < 0 || *value > max_value ? LINE_BAD_VALUE : LINE_FOLDED;
}

static struct line parse_line(struct slice text)
{
	text = trim(text);
	if (!text.size || slice_starts(text, "# "))
		return (struct line){ .kind = LINE_BLANK };
	size_t cut = text.size;
	while (cut && !is_blank(text.data[cut - 1]))
		cut--;
	struct line line = {
		.kind = LINE_OTHER,
		.stack = trim((struct slice){ text.data, cut }),
		.last_word = { text.data + cut, text.size - cut },
	};
	if (cut && !slice_has(text, '\0'))
		line.kind = parse_value(line.last_word, &line.value);
	return line;
}

/* Takes a line off the front of `text`, unless no line end is left. CRLF is one line end. */
static bool take_line(struct slice *text, struct slice *line)
{
	size_t size = 0;
	while (size < text->size && text->data[size] != '\n' && text->data[size] != '\r')
		size++;
	if (size == text->size || (size + 1 == text->size && text->data[size] == '\r'))
		return false;
	*line = (struct slice){ text->data, size };
	size += text->data[size] == '\r' && text->data[size + 1] == '\n' ? 2 : 1;
	*text = (struct slice){ text->data + size, text->size - size };
	return true;
}

/* Whether the line has a time as perf prints it: " 12.345678: ". */
static bool has_perf_time(struct slice line)
{
	for (size_t i = 0; i + 1 < line.size; i++) {
		if (line.data[i] != ':' || line.data[i + 1] != ' ')
			continue;
		size_t digits = 0;
		while (digits < i && isdigit((unsigned char)line.data[i - digits - 1]))
			digits++;
		if (digits >= 6 && digits < i && line.data[i - digits - 1] == '.')
			return true;
	}
	return false;
}

int folded_detect(struct input *input, struct error *err)
{
	struct slice rest, line;
	ssize_t size = input_peek(input, BLOCK_SIZE, &rest.data, err);
	if (size <= 0)
		return (int)size;
	rest.size = size;
	if (slice_has(rest, '\0')) /* a capture, or another binary file */
		return 0;

	size_t folded = 0, other = 0;
	for (bool more = true; more;) {
		more = take_line(&rest, &line);
		if (!more)
			line = (struct slice){ rest.data, rest.size - slice_has(rest, '\r') };
		enum line_kind kind = parse_line(line).kind;
		bool cut_short = !more && size == BLOCK_SIZE;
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

static void skip_line(struct folded_notes *notes, uint64_t number)
{
	if (!notes->skipped++ || number < notes->first_skipped)
		notes->first_skipped = number;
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
			reader->name, reader->number, (int)line.last_word.size,
			line.last_word.data);
	if (line.kind != LINE_FOLDED) {
		skip_line(reader->notes, reader->number);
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
			 (struct held_line){ xstrndup(line.stack.data, line.stack.size), line.value,
					     reader->number });
		return 0;
	}
	reader->folded_lines++;
	reader->two_column_lines += parse_line(line.stack).kind == LINE_FOLDED;
	profile_add_text(reader->profile, line.stack.data, line.stack.size, line.value);
	return 0;
}

static int read_lines(struct reader *reader, struct input *input, struct error *err)
{
	CLEANUP(buf_deinit) struct buf pending = { 0 };
	for (bool more = true; more;) {
		/* Reading as much again as is pending keeps a long line's scans linear. */
		size_t wanted = BLOCK_SIZE + pending.size;
		ssize_t size = input_read(input, buf_reserve(&pending, wanted), wanted, err);
		if (size < 0)
			return -1;
		pending.size += size;
		more = (size_t)size == wanted;
		if (!more)
			buf_add_char(&pending, '\n');

		struct slice rest = { pending.data, pending.size }, line = { 0 };
		while (take_line(&rest, &line) && line.size <= FOLDED_MAX_LINE_SIZE)
			if (read_line(reader, line, err))
				return -1;
		if (rest.size > FOLDED_MAX_LINE_SIZE || line.size > FOLDED_MAX_LINE_SIZE)
			return error_set(
				err,
				"%s:%" PRIu64 ": a line is longer than %d MB: shorten its stack",
				reader->name, reader->number + 1, FOLDED_MAX_LINE_SIZE >> 20);
		memmove(pending.data, rest.data, rest.size);
		pending.size = rest.size;
	}
	return 0;
}

/* A held line is a title, unless its name is a frame elsewhere or the file has nothing else. */
static void settle_held_lines(struct reader *reader)
{
	bool alone = !reader->folded_lines || reader->held.count == MAX_TITLE_LINES;
	vec_foreach (line, &reader->held) {
		size_t size = strlen(line->name);
		bool two_columns =
			parse_line((struct slice){ line->name, size }).kind == LINE_FOLDED;
		uint32_t frame;
		if (alone || intern_find(&reader->profile->frames, line->name, size, &frame) ||
		    (two_columns && reader->two_column_lines == reader->folded_lines)) {
			profile_add_text(reader->profile, line->name, size, line->value);
			reader->folded_lines++;
			reader->two_column_lines += two_columns;
		} else {
			skip_line(reader->notes, line->number);
		}
		free(line->name);
	}
	vec_deinit(&reader->held);
}

/* In "a;b 10 20" the first value was read as part of the last frame. */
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
		struct slice stack = parse_line((struct slice){ text.data, text.size }).stack;
		profile_add_text(&second, stack.data, stack.size, line.value);
	}
	profile_deinit(profile);
	*profile = second;
}

int folded_read(struct input *input, struct profile *profile, struct folded_notes *notes,
		struct error *err)
{
	struct reader reader = { .name = input_name(input), .profile = profile, .notes = notes };
	*notes = (struct folded_notes){ 0 };
	int status = read_lines(&reader, input, err);
	settle_held_lines(&reader);
	if (status)
		return -1;
	if (!reader.folded_lines)
		return error_set(err, "%s: no folded lines: each should read like 'main;work 12'",
				 reader.name);
	notes->two_columns = reader.two_column_lines == reader.folded_lines;
	if (notes->two_columns)
		drop_first_column(profile);
	return 0;
}

char *folded_notes_text(const struct folded_notes *notes, const char *name)
{
	struct buf text = { 0 };
	if (notes->skipped)
		buf_printf(&text,
			   "%s: skipped %" PRIu64 " %s with no stack and value, from line %" PRIu64,
			   name, notes->skipped, notes->skipped == 1 ? "line" : "lines",
			   notes->first_skipped);
	if (notes->two_columns)
		buf_printf(&text, "%s: every line has two values, and only the second is used",
			   notes->skipped ? "; also" : name);
	if (text.size)
		buf_string(&text);
	return text.data;
}
