/*
 * Checksums keep a fuzzer out of a capture's blocks, so each input is read twice: as a whole file,
 * and as the contents of one block. What decodes must encode to something that decodes the same.
 */
#include "base/alloc.h"
#include "capture/decode.h"
#include "capture/encode.h"
#include "capture/reader.h"

static void read_as_file(const uint8_t *data, size_t size)
{
	struct error err;
	struct input *input = input_open_memory(data, size, "fuzz", &err);
	struct capture_reader *reader = input ? capture_reader_create(input, &err) : NULL;
	struct capture_record record;
	while (reader && capture_read(reader, &record, &err) > 0)
		continue;
	capture_reader_destroy(reader);
	input_close(input);
}

/* Encodes the valid records at the start of a block into `out`. Returns whether that was all. */
static bool reencode(const void *data, size_t size, struct buf *out)
{
	struct decoder decoder;
	decoder_init(&decoder);
	decoder_start_block(&decoder, data, size);
	CLEANUP(encoder_deinit) struct encoder encoder = { 0 };
	struct capture_record record;
	struct error err;
	int status;
	while ((status = decoder_next(&decoder, &record, &err)) > 0)
		encoder_add(&encoder, &record);
	encoder_finish(&encoder, out);
	return !status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_as_file(data, size);

	CLEANUP(buf_deinit) struct buf once = { 0 }, twice = { 0 };
	reencode(data, size, &once);
	if (!reencode(once.data, once.size, &twice) || once.size != twice.size ||
	    memcmp(once.data, twice.data, once.size) != 0)
		abort();
	return 0;
}
