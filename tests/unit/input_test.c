#include "base/input.h"

#include <fcntl.h>
#include <sys/mman.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "tests/unit/test.h"

static void add_plain(struct buf *out, const char *data, size_t size)
{
	buf_add(out, data, size);
}

static void add_gzip(struct buf *out, const char *data, size_t size)
{
	z_stream stream = { .next_in = (const Bytef *)data, .avail_in = size };
	REQUIRE(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) ==
		Z_OK);
	stream.avail_out = deflateBound(&stream, size);
	stream.next_out = (Bytef *)buf_reserve(out, stream.avail_out);
	CU_ASSERT(deflate(&stream, Z_FINISH) == Z_STREAM_END);
	out->size += stream.total_out;
	deflateEnd(&stream);
}

static void add_zstd(struct buf *out, const char *data, size_t size)
{
	size_t room = ZSTD_compressBound(size);
	char *to = buf_reserve(out, room);
	out->size += ZSTD_compress(to, room, data, size, 1);
}

static void (*const packers[])(struct buf *, const char *, size_t) = { add_plain, add_gzip,
								       add_zstd };

/* Reads to the end by a random mix of peeks and reads. */
static int read_all(const struct buf *file, struct buf *out, struct error *err)
{
	struct input *input = input_open_memory(file->data, file->size, "in", err);
	ssize_t got = input ? 1 : -1;
	for (uint64_t seed = file->size; got > 0;) {
		size_t size = 1 + test_random(&seed, UINT64_C(1) << test_random(&seed, 19));
		const char *peeked;
		if (test_random(&seed, 2)) {
			got = input_read(input, buf_reserve(out, size), size, err);
			out->size += got > 0 ? got : 0;
		} else if ((got = input_peek(input, size, &peeked, err)) > 0) {
			buf_add(out, peeked, got / 2);
			input_skip(input, got / 2);
		}
	}
	input_close(input);
	return (int)got;
}

TEST(plain_gzip_and_zstd_read_the_same_also_when_concatenated)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	for (uint64_t seed = 1; text.size < 900000;)
		buf_printf(&text, "line %d\n", (int)test_random(&seed, 100000));
	for (size_t i = 0; i < ARRAY_SIZE(packers); i++) {
		CLEANUP(buf_deinit) struct buf file = { 0 }, out = { 0 };
		packers[i](&file, text.data, 1000);
		packers[i](&file, "", 0);
		packers[i](&file, text.data + 1000, text.size - 1000);
		struct error err;
		EXPECT_NUMBER(read_all(&file, &out, &err), 0);
		CU_ASSERT(!strcmp(buf_string(&out), buf_string(&text)));
	}
}

TEST(a_cut_compressed_file_is_an_error_not_a_short_input)
{
	for (size_t i = 1; i < ARRAY_SIZE(packers); i++) {
		CLEANUP(buf_deinit) struct buf file = { 0 }, out = { 0 };
		packers[i](&file, "one line\nand another\n", 21);
		for (file.size--; file.size >= 4; file.size--) {
			struct error err = { "" };
			EXPECT_NUMBER(read_all(&file, &out, &err), -1);
			EXPECT_CONTAINS(err.message, "data is cut short");
		}
	}
}

static void expect_refusal(const char *bytes, size_t size, const char *message)
{
	CLEANUP(buf_deinit) struct buf file = { 0 }, out = { 0 };
	buf_add(&file, bytes, size);
	struct error err = { "" };
	EXPECT_NUMBER(read_all(&file, &out, &err), -1);
	EXPECT_CONTAINS(err.message, message);
}

TEST(what_cannot_be_decompressed_is_refused_with_the_reason)
{
	expect_refusal("\x1f\x8b\x07 rubbish", 11, "in: the gzip data is damaged");
	expect_refusal("\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00", 9, "over the limit of 128 MiB");
	expect_refusal("\xfd\x37zXZ\0\0", 7, "pipe it through `xz -dc`");
	expect_refusal("BZh51AY&SY", 10, "pipe it through `bzip2 -dc`");
}

TEST(a_plain_file_can_be_mapped_from_its_first_unread_byte)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	REQUIRE(write(fd, "0123456789", 10) == 10 && lseek(fd, 2, SEEK_SET) == 2);
	struct error err;
	struct input *input = input_open_fd(fd, "in", &err);
	char first[3];
	REQUIRE(input && input_read(input, first, 3, &err) == 3);
	uint64_t offset = 0, size = 0;
	EXPECT_NUMBER(input_plain_file(input, &offset, &size), fd);
	EXPECT_NUMBER(offset, 5);
	EXPECT_NUMBER(size, 10);
	input_close(input);
}
