#include "capture/reader.h"

#include <inttypes.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "capture/decode.h"
#include "capture/writer.h"

enum {
	COPY_SIZE = 256 * 1024,
	/*
	 * Callers keep every definition in memory. Real ones are all different, so they compress
	 * only so far; past this allowance the file is built to exhaust memory.
	 */
	FREE_DEFINITIONS_SIZE = 32 << 20,
	MAX_DEFINITIONS_RATIO = 200,
};

struct capture_reader {
	struct input *input;
	bool named;
	bool seen_info, seen_end, finished;
	uint64_t start_ns, latest_ns;
	uint64_t stored_size; /* of the blocks so far */
	uint32_t blocks[BLOCK_KINDS];
	enum block_kind kind; /* of the current block */
	ZSTD_DCtx *zstd;
	struct buf contents;
	struct decoder decoder;
	char *warning;
};

bool capture_has_magic(const void *data, size_t size)
{
	return size &&
	       !memcmp(data, CAPTURE_MAGIC, size < CAPTURE_MAGIC_SIZE ? size : CAPTURE_MAGIC_SIZE);
}

bool capture_header_is_named(const void *data, size_t size)
{
	struct file_header header;
	return size >= CAPTURE_HEADER_SIZE && file_header_decode(data, &header) && header.named;
}

static int read_file_header(struct input *input, struct file_header *header, struct error *err)
{
	const char *name = input_name(input), *bytes;
	ssize_t size = input_peek(input, CAPTURE_HEADER_SIZE, &bytes, err);
	if (size < 0)
		return -1;
	if (!size)
		return error_set(err, "%s: empty; make a capture with `wakechain record`", name);
	if (!capture_has_magic(bytes, size))
		return error_set(
			err, "%s: not a wakechain capture; make one with `wakechain record`", name);
	if (size < CAPTURE_HEADER_SIZE)
		return error_set(
			err,
			"%s: cut short at byte %zd, inside its header; copy or record it again",
			name, size);
	bool intact = file_header_decode(bytes, header);
	if (header->version > CAPTURE_FORMAT_VERSION)
		return error_set(
			err,
			"%s: has format version %u, newer than the version %d that this release reads; upgrade wakechain%s",
			name, header->version, CAPTURE_FORMAT_VERSION,
			intact ? "" : " (its header may also be damaged: the checksum is wrong)");
	if (!intact || !header->version)
		return error_set(err, "%s: its header is damaged; copy or record it again", name);
	input_skip(input, CAPTURE_HEADER_SIZE);
	return 0;
}

struct capture_reader *capture_reader_create(struct input *input, struct error *err)
{
	struct file_header header;
	if (read_file_header(input, &header, err))
		return NULL;
	struct capture_reader *reader = xcalloc(1, sizeof(*reader));
	reader->input = input;
	reader->named = header.named;
	reader->zstd = ZSTD_createDCtx();
	if (!reader->zstd)
		out_of_memory();
	decoder_init(&reader->decoder);
	return reader;
}

void capture_reader_destroy(struct capture_reader *reader)
{
	if (!reader)
		return;
	ZSTD_freeDCtx(reader->zstd);
	buf_deinit(&reader->contents);
	free(reader->warning);
	free(reader);
}

bool capture_is_named(const struct capture_reader *reader)
{
	return reader->named;
}

const char *capture_warning(const struct capture_reader *reader)
{
	return reader->warning;
}

/* Uses up the input, and returns how much there was. */
static uint64_t skip_rest(struct input *input)
{
	uint64_t total = 0;
	struct error ignored;
	const char *bytes;
	for (ssize_t size; (size = input_peek(input, COPY_SIZE, &bytes, &ignored)) > 0;
	     total += size)
		input_skip(input, size);
	return total;
}

/*
 * Ends the reading because of `fault`: with a warning, or an error if nothing could be read. Places
 * are block numbers and not offsets, since those stay the same when a capture is symbolized.
 */
static int give_up(struct capture_reader *reader, const char *fault, struct error *err)
{
	const char *name = input_name(reader->input);
	uint64_t rest = skip_rest(reader->input);
	reader->finished = true;
	if (!reader->seen_info)
		return error_set(
			err, "%s: %s, before any event; %s", name, fault,
			reader->named && rest
				? "try `wakechain symbolize` on it, which replaces damaged names"
				: "copy or record it again");

	CLEANUP(buf_deinit) struct buf text = { 0 };
	buf_printf(&text, "%s: %s; ", name, fault);
	if (reader->seen_end)
		buf_printf(&text, "the recording before it is whole");
	else
		buf_printf(&text, "everything after the first %s of the recording is missing",
			   text_duration(reader->latest_ns - reader->start_ns).text);
	if (rest)
		buf_printf(&text, ", and the %s bytes that follow cannot be used",
			   text_count(rest).text);
	reader->warning = xstrdup(buf_string(&text));
	return 0;
}

static int block_fault(const struct capture_reader *reader, const char *what, struct error *err)
{
	return error_set(err, "%s %" PRIu32 " %s",
			 reader->kind == BLOCK_NAMES ? "names block" : "block",
			 reader->blocks[reader->kind], what);
}

/* Takes the next `size` bytes of the current block. */
static const char *take_block_bytes(struct capture_reader *reader, size_t size, struct error *err)
{
	const char *bytes;
	ssize_t got = input_peek(reader->input, size, &bytes, err);
	if (got < 0) {
		AUTO_FREE char *what = xasprintf("cannot be read (%s)", err->message);
		block_fault(reader, what, err);
		return NULL;
	}
	input_skip(reader->input, got);
	if ((size_t)got == size)
		return bytes;
	block_fault(reader, "is cut short", err);
	return NULL;
}

static int read_block_header(struct capture_reader *reader, struct block_header *header,
			     struct error *err)
{
	const char *bytes = take_block_bytes(reader, BLOCK_HEADER_SIZE, err);
	if (!bytes)
		return -1;
	if (!block_header_decode(bytes, header))
		return block_fault(reader, "is damaged (its header is wrong)", err);
	if (header->kind == BLOCK_NAMES && reader->named && !reader->seen_info) {
		reader->blocks[BLOCK_RECORDED]--;
		reader->blocks[reader->kind = BLOCK_NAMES]++;
	}
	if (header->kind != reader->kind || header->number != reader->blocks[reader->kind])
		return block_fault(reader, "is missing or out of place", err);
	if (header->stored_size > CAPTURE_MAX_BLOCK_SIZE || header->size > CAPTURE_MAX_BLOCK_SIZE)
		return block_fault(reader, "is over the limit of 16 MiB", err);
	return 0;
}

/* Returns 1, 0 at the end of the file, or -1. Errors do not name the file. */
static int read_block(struct capture_reader *reader, struct error *err)
{
	const char *stored;
	if (!input_peek(reader->input, 1, &stored, err))
		return 0;
	/* It is a recorded block until its header shows otherwise. */
	reader->blocks[reader->kind = BLOCK_RECORDED]++;
	struct block_header header;
	if (read_block_header(reader, &header, err) ||
	    !(stored = take_block_bytes(reader, header.stored_size, err)))
		return -1;
	if (capture_checksum(stored, header.stored_size) != header.checksum)
		return block_fault(reader, "is damaged (its checksum is wrong)", err);

	char *contents = buf_reserve(&reader->contents, header.size);
	if (ZSTD_decompressDCtx(reader->zstd, contents, header.size, stored, header.stored_size) !=
	    header.size)
		return block_fault(reader, "is damaged (it does not decompress)", err);
	reader->stored_size += BLOCK_HEADER_SIZE + header.stored_size;
	decoder_start_block(&reader->decoder, contents, header.size);
	return 1;
}

/* Checks what no record shows by itself. Returns 1 or -1. */
static int admit(struct capture_reader *reader, const struct capture_record *record,
		 struct error *err)
{
	bool names = record->type == CAPTURE_NAMES, info = record->type == CAPTURE_INFO;
	if (names != (reader->kind == BLOCK_NAMES) || (!names && info == reader->seen_info))
		return error_set(err, "a %s record is out of place",
				 capture_schemas[record->type].name);
	if (reader->decoder.definitions_size >
	    FREE_DEFINITIONS_SIZE + MAX_DEFINITIONS_RATIO * reader->stored_size)
		return error_set(
			err, "its definitions expand past the limit of %d times the file's size",
			MAX_DEFINITIONS_RATIO);
	if (info) {
		if (record->info.start_ns > INT64_MAX)
			return error_set(err, "the recording has a bad start time");
		reader->seen_info = true;
		reader->start_ns = reader->latest_ns = record->info.start_ns;
	}
	reader->seen_end |= record->type == CAPTURE_END;
	if (record->time_ns > reader->latest_ns)
		reader->latest_ns = record->time_ns;
	return 1;
}

static int reach_end(struct capture_reader *reader, struct error *err)
{
	reader->finished = true;
	if (reader->seen_end)
		return 0;
	if (!reader->seen_info)
		return give_up(reader, "it is cut short", err);
	reader->kind = BLOCK_RECORDED;
	block_fault(
		reader,
		"is its last, with no end mark (the file was cut, or the recorder was killed or still runs)",
		err);
	return give_up(reader, err->message, err);
}

int capture_read(struct capture_reader *reader, struct capture_record *record, struct error *err)
{
	while (!reader->finished) {
		int status = decoder_next(&reader->decoder, record, err);
		if (status > 0 && (status = admit(reader, record, err)) > 0)
			return 1;
		if (status < 0) {
			AUTO_FREE char *what = xasprintf("is invalid (%s)", err->message);
			status = block_fault(reader, what, err);
		} else if (!(status = read_block(reader, err))) {
			return reach_end(reader, err);
		}
		if (status < 0)
			return give_up(reader, err->message, err);
	}
	return 0;
}

int capture_skip_names(struct capture_reader *reader, struct error *err)
{
	while (reader->named) {
		const char *bytes;
		struct block_header header;
		ssize_t size = input_peek(reader->input, BLOCK_HEADER_SIZE, &bytes, err);
		if (size < BLOCK_HEADER_SIZE)
			return size < 0 ? -1 : 0;
		if (!block_header_decode(bytes, &header))
			size = 1; /* and look for the next header */
		else if (header.kind != BLOCK_NAMES || header.stored_size > CAPTURE_MAX_BLOCK_SIZE)
			break;
		else
			size = input_peek(reader->input, BLOCK_HEADER_SIZE + header.stored_size,
					  &bytes, err);
		if (size < 0)
			return -1;
		input_skip(reader->input, size);
	}
	reader->named = false;
	return 0;
}

int capture_copy_blocks(struct capture_reader *reader, struct capture_writer *writer,
			struct error *err)
{
	if (capture_skip_names(reader, err) || capture_flush(writer, err))
		return -1;
	for (;;) {
		const char *bytes;
		ssize_t size = input_peek(reader->input, COPY_SIZE, &bytes, err);
		if (size <= 0)
			return (int)size;
		if (capture_write_bytes(writer, bytes, size, err))
			return -1;
		input_skip(reader->input, size);
	}
}
