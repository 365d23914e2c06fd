#include "base/gzip_stream.h"

#include <zlib.h>

#include "base/alloc.h"

enum {
	GZIP_WINDOW_BITS = 16 + MAX_WBITS,
	BLOCK_SIZE = 64 << 10,
};

struct gzip_stream {
	z_stream zlib;
	FILE *out;
};

static void compress_input(struct gzip_stream *stream, int flush)
{
	Bytef block[BLOCK_SIZE];
	do {
		stream->zlib.next_out = block;
		stream->zlib.avail_out = sizeof(block);
		deflate(&stream->zlib, flush);
		fwrite(block, 1, sizeof(block) - stream->zlib.avail_out, stream->out);
	} while (!stream->zlib.avail_out);
}

static ssize_t write_data(void *cookie, const char *data, size_t size)
{
	struct gzip_stream *stream = cookie;
	for (size_t done = 0; done < size; done += BLOCK_SIZE) {
		stream->zlib.next_in = (Bytef *)data + done;
		stream->zlib.avail_in = size - done < BLOCK_SIZE ? size - done : BLOCK_SIZE;
		compress_input(stream, Z_NO_FLUSH);
	}
	return ferror(stream->out) ? 0 : (ssize_t)size;
}

static int finish(void *cookie)
{
	struct gzip_stream *stream = cookie;
	compress_input(stream, Z_FINISH);
	deflateEnd(&stream->zlib);
	free(stream);
	return 0;
}

FILE *gzip_stream_open(FILE *out)
{
	struct gzip_stream *stream = xcalloc(1, sizeof(*stream));
	stream->out = out;
	FILE *file = fopencookie(stream, "w",
				 (cookie_io_functions_t){ .write = write_data, .close = finish });
	if (!file || deflateInit2(&stream->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
				  GZIP_WINDOW_BITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	return file;
}
