#include "capture/writer.h"

#include <pthread.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/output.h"
#include "capture/encode.h"
#include "capture/framing.h"

enum {
	/* Small enough to stay in cache, and to lose little when a file is cut. */
	FULL_BLOCK_SIZE = 256 * 1024,
	COMPRESSION_LEVEL = 1,
};

struct capture_writer {
	int fd;
	char *name;
	enum block_kind kind; /* of the block being filled */
	struct encoder encoder;
	bool may_use_threads, has_thread;
	pthread_t
		thread; /* It stores one block. Until it is joined, all that follows is its own. */

	uint64_t written_size;
	bool failed; /* a block may be half written, so no other may follow it */
	struct error failure;
	uint32_t blocks[BLOCK_KINDS];
	enum block_kind contents_kind;
	struct buf contents, stored;
	ZSTD_CCtx *zstd;
};

static void store_bytes(struct capture_writer *writer, const void *data, size_t size)
{
	if (!writer->failed)
		writer->failed = write_all(writer->fd, data, size, writer->name, &writer->failure);
	if (!writer->failed)
		writer->written_size += size;
}

/* Waits for any block that is being stored, and tells whether all have been. */
static int settle(struct capture_writer *writer, struct error *err)
{
	if (writer->has_thread)
		pthread_join(writer->thread, NULL);
	writer->has_thread = false;
	return writer->failed ? error_set(err, "%s", writer->failure.message) : 0;
}

int capture_write_bytes(struct capture_writer *writer, const void *data, size_t size,
			struct error *err)
{
	if (!settle(writer, err))
		store_bytes(writer, data, size);
	return settle(writer, err);
}

void capture_writer_use_threads(struct capture_writer *writer)
{
	writer->may_use_threads = true;
}

struct capture_writer *capture_writer_create(int fd, const char *name, bool named,
					     struct error *err)
{
	struct capture_writer *writer = xmalloc(sizeof(*writer));
	*writer = (struct capture_writer){ .fd = fd,
					   .name = xstrdup(name),
					   .zstd = ZSTD_createCCtx() };
	if (!writer->zstd)
		out_of_memory();
	uint8_t header[CAPTURE_HEADER_SIZE];
	file_header_encode(&(struct file_header){ CAPTURE_FORMAT_VERSION, named }, header);
	if (capture_write_bytes(writer, header, sizeof(header), err)) {
		capture_writer_destroy(writer);
		return NULL;
	}
	return writer;
}

void capture_writer_destroy(struct capture_writer *writer)
{
	if (!writer)
		return;
	settle(writer, &(struct error){ 0 });
	ZSTD_freeCCtx(writer->zstd);
	encoder_deinit(&writer->encoder);
	buf_deinit(&writer->contents);
	buf_deinit(&writer->stored);
	free(writer->name);
	free(writer);
}

static void *store_contents(void *argument)
{
	struct capture_writer *writer = argument;
	const struct buf *contents = &writer->contents;
	size_t room = ZSTD_compressBound(contents->size);
	uint8_t *block = (uint8_t *)buf_reserve(&writer->stored, BLOCK_HEADER_SIZE + room);
	uint8_t *stored = block + BLOCK_HEADER_SIZE;
	size_t stored_size = ZSTD_compressCCtx(writer->zstd, stored, room, contents->data,
					       contents->size, COMPRESSION_LEVEL);
	if (ZSTD_isError(stored_size))
		out_of_memory(); /* with that much room, nothing else can fail */
	struct block_header header = {
		.kind = writer->contents_kind,
		.number = ++writer->blocks[writer->contents_kind],
		.stored_size = stored_size,
		.size = contents->size,
		.checksum = capture_checksum(stored, stored_size),
	};
	block_header_encode(&header, block);
	store_bytes(writer, block, BLOCK_HEADER_SIZE + stored_size);
	return NULL;
}

static int end_block(struct capture_writer *writer, bool on_a_thread, struct error *err)
{
	int status = settle(writer, err);
	if (!writer->encoder.records.size)
		return status;
	writer->contents.size = 0;
	writer->contents_kind = writer->kind;
	encoder_finish(&writer->encoder, &writer->contents);
	writer->has_thread =
		on_a_thread && !pthread_create(&writer->thread, NULL, store_contents, writer);
	if (writer->has_thread)
		return status;
	store_contents(writer);
	return settle(writer, err);
}

int capture_flush(struct capture_writer *writer, struct error *err)
{
	return end_block(writer, false, err);
}

int capture_write(struct capture_writer *writer, const struct capture_record *record,
		  struct error *err)
{
	enum block_kind kind = record->type == CAPTURE_NAMES ? BLOCK_NAMES : BLOCK_RECORDED;
	if (kind != writer->kind && capture_flush(writer, err))
		return -1;
	writer->kind = kind;
	encoder_add(&writer->encoder, record);
	return writer->encoder.records.size < FULL_BLOCK_SIZE
		       ? 0
		       : end_block(writer, writer->may_use_threads, err);
}

uint64_t capture_written_size(const struct capture_writer *writer)
{
	return writer->written_size;
}
