#include "symbolize/debugdata.h"

#include <lzma.h>

#include "base/buf.h"

enum {
	MAX_DEBUGDATA_SIZE = 256 << 20,
	DEBUGDATA_STEP = 1 << 16,
};

struct elf_image *debugdata_open(const struct elf_image *image)
{
	const Elf_Data *packed = elf_section_bytes(elf_image_section(image, ".gnu_debugdata"));
	lzma_stream stream = LZMA_STREAM_INIT;
	if (!packed || lzma_stream_decoder(&stream, MAX_DEBUGDATA_SIZE, 0) != LZMA_OK)
		return NULL;
	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	struct buf plain = { 0 };
	lzma_ret status = LZMA_OK;
	while (status == LZMA_OK && plain.size < MAX_DEBUGDATA_SIZE) {
		stream.next_out = (uint8_t *)buf_reserve(&plain, DEBUGDATA_STEP);
		stream.avail_out = DEBUGDATA_STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		plain.size = stream.total_out;
	}
	lzma_end(&stream);
	if (status == LZMA_STREAM_END)
		return elf_image_from_memory(plain.data, plain.size);
	buf_deinit(&plain);
	return NULL;
}
