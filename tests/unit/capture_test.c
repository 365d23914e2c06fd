#include <sys/mman.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/vec.h"
#include "capture/encode.h"
#include "capture/reader.h"
#include "capture/writer.h"
#include "tests/unit/test.h"

/* clang-format off */
static const struct capture_name inlined[] = { { "inner", "a.c:12", "", true }, { "outer", "", "b.c:3", false } };
static const struct capture_record story[] = {
	{ CAPTURE_NAMES, .names = { 1, false, 2, inlined } },
	{ CAPTURE_INFO, .info = { "0.1.0", "db1", "6.1.0", "x86_64", "pid 812", 5000, UINT64_MAX, 2, 199, 2 } },
	{ CAPTURE_STRING, .string = { 1, "worker" } },
	{ CAPTURE_FILE, .file = { 1, CAPTURE_FILE_VDSO, "[vdso]", { 0, 0xab, 0 }, 3, 77, 88, 99, "python" } },
	{ CAPTURE_FRAME, .frame = { 1, 1, 0xffffffff81000010, 0x20 } },
	{ CAPTURE_STACK, .stack = { 1, true, 2, (const uint32_t[]){ 1, 1 } } },
	{ CAPTURE_STACK, .stack = { 2, false, 0, NULL } },
	{ CAPTURE_SAVED_NAME, .saved_name = { 1, "schedule", 16, "app.py", 12 } },
	{ CAPTURE_OBJECT, .object = { 1, CAPTURE_OBJECT_MUTEX, "0x4040" } },
	{ CAPTURE_PROCESS, .process = { 1, 812, 0, 1, 1, CAPTURE_FORKED, 2, (const uint32_t[]){ 1, 0 } } },
	{ CAPTURE_CGROUP, .cgroup = { 1, "/web", 1, 2, 3, 4, 5, 6 } },
	{ CAPTURE_THREAD, 5000, .thread = { 1, 812, 813, 0, 1, CAPTURE_TARGET, 2, 1, 1 } },
	{ CAPTURE_THREAD, 6000, .thread = { 2, 9, 9, 1, 0, CAPTURE_FOLLOWED, 1, 0, 0 } },
	{ CAPTURE_SWITCH, 7000, .sched_switch = { 1, 0, 1, 2, 'S', { 1, 2, 1 }, 1, 814 } },
	{ CAPTURE_SWITCH, 100, .sched_switch = { 0, CAPTURE_PAST, 0, 2, 0, { 0, 0, 0 }, 0, 0 } },
	{ CAPTURE_WAKE, 8000, .wake = { 300, CAPTURE_NEW_THREAD, 2, 1, { 2, 1, 2 } } },
	{ CAPTURE_SAMPLE, 8000, .sample = { 1, 2, { 1, 2, 1 } } },
	{ CAPTURE_TITLE, 7500, .title = { 1, 1 } },
	{ CAPTURE_TURN, 7900, .turn = { 1, 2 } },
	{ CAPTURE_THROTTLE, 8000, .throttle = { 1, 1, 7000, 7800 } },
	{ CAPTURE_HELD_WAIT, 8100, .held_wait = { 1, 7, 1, CAPTURE_AFTER_FAILED_LOCK } },
	{ CAPTURE_HOLDER, .holder = { 7, 9, 10 } },
	{ CAPTURE_LOST, 8500, .lost = { 1, UINT64_C(1) << 40 } },
	{ CAPTURE_PROGRESS, 9000, { { 0 } } },
	{ CAPTURE_END, 9500, .end = { 1, 2, 3, 4, 5, 6 } },
};
/* clang-format on */

enum {
	STORY = ARRAY_SIZE(story),
	RECORDS_IN_A_BLOCK = 4,
};

/* A capture being written to memory. */
struct sink {
	int fd;
	struct capture_writer *writer;
};

static struct sink sink_open(bool named)
{
	struct error err;
	int fd = memfd_create("capture", MFD_CLOEXEC);
	return (struct sink){ fd, capture_writer_create(fd, "out", named, &err) };
}

static struct buf sink_close(struct sink sink)
{
	struct error err;
	CU_ASSERT(!capture_flush(sink.writer, &err));
	struct buf file = { 0 };
	size_t size = capture_written_size(sink.writer);
	EXPECT_NUMBER(pread(sink.fd, buf_reserve(&file, size), size + 1, 0), size);
	file.size = size;
	capture_writer_destroy(sink.writer);
	close(sink.fd);
	return file;
}

/* If there is an `ends`, it gets the size of the file that first holds each record. */
static struct buf write_records(const struct capture_record *records, size_t count, size_t *ends)
{
	struct sink sink = sink_open(records->type == CAPTURE_NAMES);
	struct error err;
	for (size_t i = 0, held = 0; i < count; i++) {
		CU_ASSERT(!capture_write(sink.writer, &records[i], &err));
		if (ends && (i % RECORDS_IN_A_BLOCK == 0 || i == count - 1))
			for (capture_flush(sink.writer, &err); held <= i; held++)
				ends[held] = capture_written_size(sink.writer);
	}
	return sink_close(sink);
}

static bool same_record(const struct capture_record *a, const struct capture_record *b)
{
	CLEANUP(encoder_deinit) struct encoder one = { 0 }, other = { 0 };
	encoder_add(&one, a);
	encoder_add(&other, b);
	return a->time_ns == b->time_ns && one.records.size == other.records.size &&
	       !memcmp(one.records.data, other.records.data, one.records.size);
}

struct outcome {
	size_t records;
	bool failed;
	struct error complaint; /* the error or the warning */
};

/* What is read must be the start of `expected`, unless that is NULL. */
static struct outcome read_back(const struct buf *file, const struct capture_record *expected)
{
	struct outcome outcome = { 0 };
	struct error err;
	struct input *input = input_open_memory(file->data, file->size, "in.data", &err);
	struct capture_reader *reader = input ? capture_reader_create(input, &err) : NULL;
	int status = -1;
	struct capture_record record;
	for (; reader && (status = capture_read(reader, &record, &err)) > 0; outcome.records++)
		CU_ASSERT(!expected || same_record(&record, &expected[outcome.records]));
	outcome.failed = status < 0;
	error_format(&outcome.complaint, "%s", status < 0 ? err.message : capture_warning(reader) ?: "");
	capture_reader_destroy(reader);
	input_close(input);
	return outcome;
}

TEST(every_record_comes_back_as_it_was_written)
{
	CLEANUP(buf_deinit) struct buf file = write_records(story, STORY, NULL);
	struct outcome outcome = read_back(&file, story);
	EXPECT_NUMBER(outcome.records, STORY);
	EXPECT_TEXT(outcome.complaint.message, "");
	CU_ASSERT(capture_header_is_named(file.data, file.size));
}

TEST(the_bytes_of_a_record_are_as_documented)
{
	CLEANUP(encoder_deinit) struct encoder encoder = { 0 };
	CLEANUP(buf_deinit) struct buf block = { 0 };
	for (int i = 13; i <= 15; i++)
		encoder_add(&encoder, &story[i]);
	encoder_finish(&encoder, &block);
	static const uint8_t expected[] = "\x06\xb0\x6d\xe7\x6b\xb8\x7b"
					  "\x15\x0b\x01\x01\x02S\x01\x02\x01\xae\x06\0\x01"
					  "\x15\x09\0\0\x02\0\0\0\0\0\x01"
					  "\x17\x08\xac\x02\x02\x01\x02\x01\x02\x02";
	EXPECT_NUMBER(block.size, sizeof(expected) - 1);
	CU_ASSERT(!memcmp(block.data, expected, sizeof(expected) - 1));
}

/* A fault at byte `at` costs the block that it is in and those after, and says so. */
static void expect_whole_blocks(const struct buf *file, const size_t *ends, size_t at)
{
	size_t whole = 0;
	while (ends[whole] <= at)
		whole++;
	struct outcome outcome = read_back(file, story);
	EXPECT_NUMBER(outcome.records, whole);
	EXPECT_NUMBER(outcome.failed, whole < 2);
	EXPECT_CONTAINS(outcome.complaint.message,
			outcome.failed ? "in.data: " : "recording is missing");
}

TEST(a_capture_cut_at_any_byte_gives_its_whole_blocks)
{
	size_t ends[STORY];
	CLEANUP(buf_deinit) struct buf file = write_records(story, STORY, ends);
	while (file.size--)
		expect_whole_blocks(&file, ends, file.size);
}

TEST(a_capture_with_any_byte_changed_gives_the_blocks_before_it)
{
	size_t ends[STORY];
	CLEANUP(buf_deinit) struct buf file = write_records(story, STORY, ends);
	uint8_t *bytes = (uint8_t *)file.data;
	for (size_t at = 0; at < file.size; at++) {
		for (unsigned bit = 0; bit <= 8; bit++) {
			uint8_t change = bit < 8 ? 1 << bit : 0xff;
			bytes[at] ^= change;
			expect_whole_blocks(&file, ends, at);
			bytes[at] ^= change;
		}
	}
}

TEST(damage_in_the_middle_says_where_and_how_much_follows)
{
	size_t ends[STORY];
	CLEANUP(buf_deinit) struct buf file = write_records(story, STORY, ends);
	file.data[ends[13] - 1] ^= 1;
	AUTO_FREE char *expected = xasprintf(
		"in.data: block 4 is damaged (its checksum is wrong); everything after the first 1.00 us of the recording is missing, and the %zu bytes that follow cannot be used",
		file.size - ends[13]);
	EXPECT_TEXT(read_back(&file, story).complaint.message, expected);

	memmove(file.data + ends[12], file.data + ends[13], file.size - ends[13]);
	file.size -= ends[13] - ends[12];
	EXPECT_CONTAINS(read_back(&file, story).complaint.message,
			"block 4 is missing or out of place");
}

TEST(bytes_after_the_end_cost_nothing)
{
	CLEANUP(buf_deinit) struct buf file = write_records(story, STORY, NULL);
	buf_add_string(&file, "\r\n");
	struct outcome outcome = read_back(&file, story);
	EXPECT_NUMBER(outcome.records, STORY);
	EXPECT_CONTAINS(outcome.complaint.message, "the recording before it is whole");
}

TEST(a_newer_format_says_so)
{
	CLEANUP(buf_deinit) struct buf file = write_records(story, STORY, NULL);
	file_header_encode(&(struct file_header){ .version = 2 }, (uint8_t *)file.data);
	EXPECT_TEXT(
		read_back(&file, NULL).complaint.message,
		"in.data: has format version 2, newer than the version 1 that this release reads; upgrade wakechain");
}

/* The story's info in block 1, then a block 2 that holds `contents` and claims to be `size`. */
static struct outcome read_block_of(const char *contents, size_t real_size, uint32_t size)
{
	CLEANUP(buf_deinit) struct buf file = write_records(&story[1], 1, NULL);
	size_t room = ZSTD_compressBound(real_size);
	uint8_t *block = (uint8_t *)buf_reserve(&file, BLOCK_HEADER_SIZE + room);
	uint8_t *stored = block + BLOCK_HEADER_SIZE;
	struct block_header header = { BLOCK_RECORDED, 2, 0, size, 0 };
	header.stored_size = ZSTD_compress(stored, room, contents, real_size, 1);
	header.checksum = capture_checksum(stored, header.stored_size);
	block_header_encode(&header, block);
	file.size += BLOCK_HEADER_SIZE + header.stored_size;
	return read_back(&file, NULL);
}

TEST(unknown_records_and_appended_fields_are_skipped)
{
	static const char contents[] = "\x02\x14\x14"
				       "\xc9\x01\x02??" /* type 100, timed */
				       "\x04\x06\x01x\0new"
				       "\x1f\x00";
	struct outcome outcome =
		read_block_of(contents, sizeof(contents) - 1, sizeof(contents) - 1);
	EXPECT_NUMBER(outcome.records, 3);
	EXPECT_TEXT(outcome.complaint.message, "");
}

TEST(sizes_past_the_limits_are_refused)
{
	EXPECT_CONTAINS(read_block_of("", 1, UINT32_MAX).complaint.message,
			"over the limit of 16 MiB");
	EXPECT_CONTAINS(read_block_of("\0\x1f", 2, 1).complaint.message, "does not decompress");

	AUTO_FREE char *text = xcalloc(1, 100000);
	memset(text, 'x', 99999);
	struct capture_record records[600] = { story[1] };
	for (uint32_t id = 1; id < ARRAY_SIZE(records); id++)
		records[id] = (struct capture_record){ CAPTURE_STRING, .string = { id, text } };
	CLEANUP(buf_deinit) struct buf file = write_records(records, ARRAY_SIZE(records), NULL);
	EXPECT_CONTAINS(read_back(&file, NULL).complaint.message,
			"definitions expand past the limit");
}

TEST(a_record_that_refers_to_nothing_ends_the_capture)
{
	const struct {
		struct capture_record record;
		const char *complaint;
	} cases[] = {
		{ { CAPTURE_SWITCH, .sched_switch.next = 3 }, "a switch record has a bad 'next'" },
		{ { CAPTURE_SWITCH, .sched_switch.state = ';' }, "bad 'state'" },
		{ { CAPTURE_WAKE, .wake.stacks.user = 3 }, "bad 'user'" },
		{ { CAPTURE_WAKE, .wake.cpu = 65536 }, "bad 'cpu'" },
		{ { CAPTURE_WAKE, UINT64_MAX, .wake.cpu = 0 }, "bad time" },
		{ { CAPTURE_THREAD, .thread.id = 4 }, "bad 'id'" },
		{ { CAPTURE_THREAD, .thread = { .id = 1, .role = 3 } }, "bad 'role'" },
		{ { CAPTURE_THREAD, .thread.id = 0 }, "out of order" },
		{ { CAPTURE_STRING, .string = { 1, "again" } }, "out of order" },
		{ { CAPTURE_STACK, .stack = { 3, false, 1, (const uint32_t[]){ 2 } } },
		  "bad 'frames'" },
		{ { CAPTURE_SAVED_NAME, .saved_name.name = "x" }, "names no frame" },
		{ { CAPTURE_NAMES, .names = { 2, false, 1, inlined } }, "out of place" },
		{ story[1], "out of place" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct capture_record records[STORY];
		memcpy(records, story, sizeof(story));
		records[STORY - 2] = cases[i].record;
		CLEANUP(buf_deinit) struct buf file = write_records(records, STORY, NULL);
		struct outcome outcome = read_back(&file, story);
		EXPECT_NUMBER(outcome.records, STORY - 2);
		EXPECT_CONTAINS(outcome.complaint.message, cases[i].complaint);
	}
}

TEST(copying_drops_the_old_names_and_keeps_the_warning)
{
	size_t ends[STORY];
	CLEANUP(buf_deinit) struct buf file = write_records(story, STORY, ends);
	file.size -= 3;
	struct capture_record renamed[STORY];
	memcpy(renamed, story, sizeof(story));
	renamed[0].names.count = 1;

	struct error err;
	struct input *input = input_open_memory(file.data, file.size, "in.data", &err);
	struct capture_reader *reader = capture_reader_create(input, &err);
	struct sink sink = sink_open(true);
	CU_ASSERT(!capture_write(sink.writer, renamed, &err));
	CU_ASSERT(!capture_copy_blocks(reader, sink.writer, &err));
	capture_reader_destroy(reader);
	input_close(input);

	CLEANUP(buf_deinit) struct buf copy = sink_close(sink);
	struct outcome before = read_back(&file, story), after = read_back(&copy, renamed);
	EXPECT_NUMBER(after.records, STORY - RECORDS_IN_A_BLOCK);
	EXPECT_TEXT(after.complaint.message, before.complaint.message);
}

TEST(damaged_names_can_be_passed_over)
{
	size_t ends[STORY];
	CLEANUP(buf_deinit) struct buf file = write_records(story, STORY, ends);
	for (size_t at = CAPTURE_HEADER_SIZE; at < ends[0]; at++) {
		file.data[at] ^= 1;
		EXPECT_CONTAINS(read_back(&file, story).complaint.message, "`wakechain symbolize`");
		struct error err;
		struct input *input = input_open_memory(file.data, file.size, "in.data", &err);
		struct capture_reader *reader = capture_reader_create(input, &err);
		CU_ASSERT(!capture_skip_names(reader, &err));
		size_t count = 0;
		for (struct capture_record record; capture_read(reader, &record, &err) > 0;)
			CU_ASSERT(same_record(&record, &story[++count]));
		EXPECT_NUMBER(count, STORY - 1);
		capture_reader_destroy(reader);
		input_close(input);
		file.data[at] ^= 1;
	}
}

TEST(a_long_random_history_comes_back_and_is_small)
{
	VEC(struct capture_record) records = { 0 };
	for (size_t i = 1; i <= 12; i++)
		vec_push(&records, story[i]);
	uint64_t seed = 1, now = 10000;
	for (int i = 0; i < 60000; i++) {
		struct capture_record event = story[13 + test_random(&seed, 4)];
		now += test_random(&seed, 5000);
		event.time_ns = test_random(&seed, 100) ? now : test_random(&seed, now);
		vec_push(&records, event);
	}
	vec_push(&records, story[STORY - 1]);
	CLEANUP(buf_deinit) struct buf file = write_records(records.items, records.count, NULL);
	EXPECT_NUMBER(read_back(&file, records.items).records, records.count);
	CU_ASSERT(file.size < 4 * records.count);
	vec_deinit(&records);
}

static struct buf write_many_switches(bool uses_threads)
{
	struct sink sink = sink_open(false);
	struct error err;
	if (uses_threads)
		capture_writer_use_threads(sink.writer);
	for (uint32_t i = 0; i < 300000; i++) {
		struct capture_record record = { CAPTURE_SWITCH, 1000ULL * i,
						 .sched_switch = { .prev = i, .state = 'S' } };
		if (capture_write(sink.writer, &record, &err))
			CU_FAIL("a write failed");
	}
	return sink_close(sink);
}

TEST(blocks_that_threads_store_are_the_same_and_in_order)
{
	CLEANUP(buf_deinit)
	struct buf plain = write_many_switches(false), threaded = write_many_switches(true);
	CU_ASSERT(plain.size == threaded.size && !memcmp(plain.data, threaded.data, plain.size));
}
