#include "base/decompress.h"

#include <limits.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/alloc.h"

struct decompressor {
	const struct format *format;
	z_stream gzip;
	ZSTD_DCtx *zstd;
	bool inside_stream;
	bool failed;
	struct error failure;
};

struct format {
	const char *program, *magic; /* ? is any byte */
	size_t magic_size;
	void (*start)(struct decompressor *decompressor);
	size_t (*step)(struct decompressor *decompressor, struct cursor *from, void *to,
		       size_t size);
};

static void note_damage(struct decompressor *decompressor, const char *reason)
{
	decompressor->failed = true;
	error_format(&decompressor->failure, "the %s data is damaged (%s); copy the file again",
		     decompressor->format->program, reason);
}

static void gzip_start(struct decompressor *decompressor)
{
	if (inflateInit2(&decompressor->gzip, 16 + MAX_WBITS) != Z_OK)
		out_of_memory();
}

static size_t gzip_step(struct decompressor *decompressor, struct cursor *from, void *to,
			size_t size)
{
	/* Tape-style padding may follow a stream. */
	while (!decompressor->inside_stream && cursor_left(from) && !*from->at)
		from->at++;
	if (!decompressor->inside_stream && !cursor_left(from))
		return 0;

	z_stream *stream = &decompressor->gzip;
	stream->next_in = from->at;
	stream->avail_in = cursor_left(from);
	stream->next_out = to;
	stream->avail_out = size < UINT_MAX ? size : UINT_MAX;
	int status = inflate(stream, Z_NO_FLUSH);
	from->at = stream->next_in;
	decompressor->inside_stream = status != Z_STREAM_END;
	if (status == Z_STREAM_END)
		inflateReset(stream);
	else if (status == Z_MEM_ERROR)
		out_of_memory();
	else if (status != Z_OK && status != Z_BUF_ERROR)
		note_damage(decompressor, stream->msg ? stream->msg : "not a stream");
	return stream->next_out - (Bytef *)to;
}

static void zstd_start(struct decompressor *decompressor)
{
	decompressor->zstd = ZSTD_createDCtx();
	if (!decompressor->zstd)
		out_of_memory();
	ZSTD_DCtx_setParameter(decompressor->zstd, ZSTD_d_windowLogMax, DECOMPRESS_MAX_WINDOW_LOG);
}

static size_t zstd_step(struct decompressor *decompressor, struct cursor *from, void *to,
			size_t size)
{
	if (!decompressor->inside_stream && !cursor_left(from))
		return 0;
	ZSTD_inBuffer in = { from->at, cursor_left(from), 0 };
	ZSTD_outBuffer out = { to, size, 0 };
	size_t status = ZSTD_decompressStream(decompressor->zstd, &out, &in);
	from->at += in.pos;
	decompressor->inside_stream = status != 0;

	ZSTD_ErrorCode code = ZSTD_getErrorCode(status);
	if (code == ZSTD_error_memory_allocation)
		out_of_memory();
	if (code == ZSTD_error_frameParameter_windowTooLarge) {
		decompressor->failed = true;
		error_format(
			&decompressor->failure,
			"its zstd window is over the limit of %d MiB; pipe it through `zstd -dc --long=31`",
			1 << (DECOMPRESS_MAX_WINDOW_LOG - 20));
	} else if (code != ZSTD_error_no_error) {
		note_damage(decompressor, ZSTD_getErrorName(status));
	}
	return out.pos;
}

static const struct format formats[] = {
	{ "gzip", "\x1f\x8b", 2, gzip_start, gzip_step },
	{ "zstd", "\x28\xb5\x2f\xfd", 4, zstd_start, zstd_step },
	{ "zstd", "\x50\x2a\x4d\x18", 4, zstd_start, zstd_step }, /* pzstd's skippable frame */
	{ "xz", "\xfd\x37zXZ", 6, NULL, NULL },
	{ "bzip2", "BZh?1A", 6, NULL, NULL },
	{ "lz4", "\x04\x22\x4d\x18", 4, NULL, NULL },
};

static bool has_magic(const struct format *format, const char *head, size_t size)
{
	for (size_t i = 0; i < format->magic_size; i++)
		if (i == size || (format->magic[i] != '?' && format->magic[i] != head[i]))
			return false;
	return true;
}

int decompressor_create(const void *head, size_t size, const char *name,
			struct decompressor **decompressor, struct error *err)
{
	*decompressor = NULL;
	for (const struct format *format = formats; format < formats + ARRAY_SIZE(formats);
	     format++) {
		if (!has_magic(format, head, size))
			continue;
		if (!format->start)
			return error_set(
				err,
				"%s: compressed with %s, and only gzip and zstd are read; pipe it through `%s -dc`",
				name, format->program, format->program);
		*decompressor = xcalloc(1, sizeof(**decompressor));
		(*decompressor)->format = format;
		format->start(*decompressor);
		break;
	}
	return 0;
}

void decompressor_destroy(struct decompressor *decompressor)
{
	if (!decompressor)
		return;
	if (decompressor->zstd)
		ZSTD_freeDCtx(decompressor->zstd);
	else
		inflateEnd(&decompressor->gzip);
	free(decompressor);
}

ssize_t decompress(struct decompressor *decompressor, struct cursor *from, void *to, size_t size,
		   struct error *err)
{
	size_t made = 0;
	if (!decompressor->failed)
		made = decompressor->format->step(decompressor, from, to, size);
	if (!made && decompressor->failed)
		return error_set(err, "%s", decompressor->failure.message);
	return (ssize_t)made;
}

int decompress_finish(const struct decompressor *decompressor, struct error *err)
{
	if (decompressor->inside_stream)
		return error_set(err, "the %s data is cut short; copy the file again",
				 decompressor->format->program);
	return 0;
}
