#include "capture/writer.h"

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
	uint64_t written_size;
	bool failed; /* a block may be half written, so no other may follow it */
	struct error failure;

	enum block_kind kind; /* of the block being filled */
	uint32_t blocks[BLOCK_KINDS];
	struct encoder encoder;
	struct buf contents, stored;
	ZSTD_CCtx *zstd;
};

int capture_write_bytes(struct capture_writer *writer, const void *data, size_t size,
			struct error *err)
{
	if (!writer->failed)
		writer->failed = write_all(writer->fd, data, size, writer->name, &writer->failure);
	if (writer->failed)
		return error_set(err, "%s", writer->failure.message);
	writer->written_size += size;
	return 0;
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
	ZSTD_freeCCtx(writer->zstd);
	encoder_deinit(&writer->encoder);
	buf_deinit(&writer->contents);
	buf_deinit(&writer->stored);
	free(writer->name);
	free(writer);
}

int capture_flush(struct capture_writer *writer, struct error *err)
{
	if (!writer->encoder.records.size)
		return capture_write_bytes(writer, "", 0, err);
	struct buf *contents = &writer->contents;
	contents->size = 0;
	encoder_finish(&writer->encoder, contents);

	size_t room = ZSTD_compressBound(contents->size);
	uint8_t *block = (uint8_t *)buf_reserve(&writer->stored, BLOCK_HEADER_SIZE + room);
	uint8_t *stored = block + BLOCK_HEADER_SIZE;
	size_t stored_size = ZSTD_compressCCtx(writer->zstd, stored, room, contents->data,
					       contents->size, COMPRESSION_LEVEL);
	if (ZSTD_isError(stored_size))
		out_of_memory(); /* with that much room, nothing else can fail */
	struct block_header header = {
		.kind = writer->kind,
		.number = ++writer->blocks[writer->kind],
		.stored_size = stored_size,
		.size = contents->size,
		.checksum = capture_checksum(stored, stored_size),
	};
	block_header_encode(&header, block);
	return capture_write_bytes(writer, block, BLOCK_HEADER_SIZE + stored_size, err);
}

int capture_write(struct capture_writer *writer, const struct capture_record *record,
		  struct error *err)
{
	enum block_kind kind = record->type == CAPTURE_NAMES ? BLOCK_NAMES : BLOCK_RECORDED;
	if (kind != writer->kind && capture_flush(writer, err))
		return -1;
	writer->kind = kind;
	encoder_add(&writer->encoder, record);
	return writer->encoder.records.size < FULL_BLOCK_SIZE ? 0 : capture_flush(writer, err);
}

uint64_t capture_written_size(const struct capture_writer *writer)
{
	return writer->written_size;
}
