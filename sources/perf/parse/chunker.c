#include "sources/perf/parse/chunker.h"

#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sources/perf/parse/frame.h"
#include "sources/perf/parse/header.h"

enum {
	CHUNK_SIZE = 256 << 10,   /* small enough to stay in a CPU's cache until it is parsed */
	FIRST_WINDOW = 4 << 10,   /* how much text is searched for a cut at first */
	PATIENT_WINDOW = 1 << 20, /* after so much, a cut that is less sure will do */
	SNIFF_SIZE = 4 << 10,
	MAGIC_SIZE = 64, /* a NUL after this many bytes only spoils its own line */
};

static int refuse_binary(const char *name, struct slice head, struct error *err)
{
	CLEANUP(buf_deinit) struct buf path = { 0 };
	text_add_shell(&path, strcmp(name, "standard input") == 0 ? "perf.data" : name);
	if (slice_starts(head, "PERFILE2") || slice_starts(head, "2ELIFREP"))
		return error_set(err,
				 "%s is perf's binary format; read its text instead:\n"
				 "  " PERF_SCRIPT_COMMAND " -i %s > perf.txt",
				 name, buf_string(&path));
	if (slice_starts(head, "\xff\xfe") || slice_starts(head, "\xfe\xff"))
		return error_set(err, "%s is UTF-16; convert it with: iconv -f UTF-16 -t UTF-8",
				 name);
	if (memchr(head.start, '\0', slice_size(head) < MAGIC_SIZE ? slice_size(head) : MAGIC_SIZE))
		return error_set(err, "%s is not text; this reads what `perf script` prints", name);
	return 0;
}

int chunker_init(struct chunker *chunker, struct input *input, struct error *err)
{
	*chunker = (struct chunker){ .input = input };
	const char *data;
	ssize_t size = input_peek(input, SNIFF_SIZE, &data, err);
	if (size < 0)
		return -1;
	struct slice head = { data, data + size };
	if (refuse_binary(input_name(input), head, err))
		return -1;
	if (slice_take(&head, "\xef\xbb\xbf"))
		input_skip(input, head.start - data);
	chunker->old_mac = slice_find(slice_trim_end(head), "\r") && !slice_find(head, "\n");
	chunker->fd =
		chunker->old_mac ? -1 : input_plain_file(input, &chunker->offset, &chunker->size);
	return 0;
}

void chunker_deinit(struct chunker *chunker)
{
	buf_deinit(&chunker->ahead);
}

static bool is_timed_header(struct slice line)
{
	struct perf_record record;
	struct slice rest;
	return *line.start != '\t' && header_parse(line, &record, &rest) && record.has_time;
}

/*
 * The first place in `window` where a record surely starts, or NULL. In text that shows no such
 * place, any line that perf would not print inside a stack will do.
 */
static const char *find_cut(struct slice window)
{
	const char *fallback = NULL, *newline = memchr(window.start, '\n', slice_size(window));
	size_t previous_size = 0;
	while (newline) {
		struct slice line = { newline + 1, NULL };
		line.end = newline = memchr(line.start, '\n', window.end - line.start);
		if (!newline)
			break;
		size_t size = slice_size(slice_trim_end(line));
		if (!size && previous_size && newline + 1 < window.end && newline[1] != '\t')
			return newline + 1;
		/* A shorter line above could be the start of a name that holds a newline. */
		if (previous_size > PERF_NAME_LIMIT && is_timed_header(line))
			return line.start;
		if (!fallback && *line.start != '\t' && !frame_is_source_line(line))
			fallback = line.start;
		previous_size = size;
	}
	return slice_size(window) >= PATIENT_WINDOW ? fallback : NULL;
}

static void clear_slack(struct buf *text)
{
	memset(buf_reserve(text, SIMD_SLACK), 0, SIMD_SLACK);
}

/* Appends `size` bytes of the plain file. */
static int read_at(const struct chunker *chunker, struct buf *text, uint64_t offset, size_t size,
		   struct error *err)
{
	buf_reserve(text, size + SIMD_SLACK + 1);
	while (size) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(chunker->fd, text->data + text->size, size, (off_t)offset));
		if (got < 0)
			return error_errno(err, "%s: cannot read", input_name(chunker->input));
		if (!got)
			return error_set(err, "%s shrank while it was read; try again",
					 input_name(chunker->input));
		text->size += got;
		offset += got;
		size -= got;
	}
	return 0;
}

/*
 * Appends from the stream until `text` has `size` bytes. It reads in growing steps, so that a short
 * input takes little memory.
 */
static int read_up_to(struct chunker *chunker, struct buf *text, size_t size, struct error *err)
{
	while (text->size < size) {
		size_t step = text->capacity + FIRST_WINDOW;
		step = step < size - text->size ? step : size - text->size;
		char *room = buf_reserve(text, step + SIMD_SLACK + 1);
		ssize_t got = input_read(chunker->input, room, step, err);
		if (got <= 0)
			return (int)got;
		for (char *at = room; chunker->old_mac && (at = memchr(at, '\r', room + got - at));)
			*at = '\n';
		text->size += got;
		if ((size_t)got < step)
			break;
	}
	return 0;
}

/*
 * Sets *window to the `size` bytes that follow the chunk's first CHUNK_SIZE. There are fewer only
 * at the end of the input.
 */
static int look_ahead(struct chunker *chunker, struct chunk *chunk, size_t size,
		      struct slice *window, struct error *err)
{
	struct buf *text = chunker->fd < 0 ? &chunk->text : &chunker->ahead;
	size_t skipped = 0;
	if (chunker->fd >= 0) {
		uint64_t start = chunker->offset + CHUNK_SIZE;
		uint64_t left = start < chunker->size ? chunker->size - start : 0;
		text->size = 0;
		if (read_at(chunker, text, start, size < left ? size : left, err))
			return -1;
	} else {
		if (read_up_to(chunker, text, CHUNK_SIZE + size, err))
			return -1;
		skipped = text->size < CHUNK_SIZE ? text->size : CHUNK_SIZE;
	}
	clear_slack(text);
	size_t shown = text->size - skipped < size ? text->size - skipped : size;
	*window = (struct slice){ text->data + skipped, text->data + skipped + shown };
	return 0;
}

/* Ends the chunk after `size` bytes, or with the input. */
static void cut(struct chunker *chunker, struct chunk *chunk, uint64_t size)
{
	if (chunker->fd >= 0) {
		uint64_t left = chunker->size - chunker->offset;
		chunk->offset = chunker->offset;
		chunk->unread_size = size < left ? size : left;
		chunker->offset += chunk->unread_size;
		chunk->progress = (double)chunker->offset / (double)chunker->size;
		return;
	}
	chunk->progress = input_progress(chunker->input);
	if (size < chunk->text.size) {
		buf_add(&chunker->ahead, chunk->text.data + size, chunk->text.size - size);
		chunk->text.size = size;
	}
}

int chunker_claim(struct chunker *chunker, struct chunk *chunk, struct error *err)
{
	*chunk = (struct chunk){ .text = chunk->text };
	chunk->text.size = 0;
	if (chunker->fd < 0) {
		buf_add(&chunk->text, chunker->ahead.data, chunker->ahead.size);
		chunker->ahead.size = 0;
	}
	chunker->ended = true;
	for (size_t size = FIRST_WINDOW;; size *= 2) {
		struct slice window;
		if (look_ahead(chunker, chunk, size, &window, err))
			return -1;
		const char *place = find_cut(window);
		chunk->endless = !place && slice_size(window) >= PERF_RECORD_LIMIT;
		if (place || chunk->endless || slice_size(window) < size) {
			chunker->ended = !place;
			cut(chunker, chunk, CHUNK_SIZE + ((place ?: window.end) - window.start));
			return 0;
		}
	}
}

int chunker_load(const struct chunker *chunker, struct chunk *chunk, struct error *err)
{
	struct buf *text = &chunk->text;
	if (read_at(chunker, text, chunk->offset, chunk->unread_size, err))
		return -1;
	if (text->size && text->data[text->size - 1] != '\n')
		buf_add_char(text, '\n');
	clear_slack(text);
	return 0;
}
