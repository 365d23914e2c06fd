/*
 * The input is a process's memory, in which an interpreter is said to lie. Its frames are walked
 * and made into a runtime stack, as they are for a thread that was already asleep. The input is
 * also read as a table of lines, and as a file that may hold an interpreter.
 */
#include "base/alloc.h"
#include "collectors/record/translate/runtime_stacks.h"
#include "runtimes/memory_walk.h"
#include "runtimes/python/versions.h"
#include "runtimes/runtimes.h"
#include "tests/fuzz/fake_memory.h"

enum {
	NATIVE_FRAMES = 8
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct bpf_keys *keys;

static void take_message(void *context, const struct record_head *message, size_t size)
{
	(void)context;
	bpf_keys_add_message(keys, message, size);
}

static int check_record(void *context, const struct capture_record *record, struct error *err)
{
	(void)context, (void)err;
	if (record->type == CAPTURE_STACK && record->stack.count > CAPTURE_MAX_STACK_FRAMES)
		abort();
	return 0;
}

static void read_lines(const uint8_t *data, size_t size)
{
	static struct record_code code;
	size = size < RUBY_INDEX_SIZE ? size : RUBY_INDEX_SIZE;
	code.version = 9 + data[0] % 3;
	code.lines_size = size;
	memcpy(code.lines, data, size);
	runtimes_interpreter(INTERPRETER_PYTHON)->line_at(&code, data[1] * 16U);
	code.lines_size += RUBY_INDEX_SIZE;
	runtimes_interpreter(INTERPRETER_RUBY)->line_at(&code, (uint32_t)data[1] << data[0] % 24);
}

static void examine_file(const uint8_t *data, size_t size)
{
	struct elf_image *image = elf_image_from_memory(xmemdup(data, size), size);
	if (image)
		runtimes_examine(image, &(struct interpreter_file){ 0 });
	elf_image_destroy(image);
}

static struct interpreter choose_interpreter(uint8_t choice)
{
	struct interpreter python = { .kind = INTERPRETER_PYTHON,
				      .python = { .runtime = FAKE_BASE, .code_type = FAKE_BASE } };
	if (python_layout_of(9 + choice % 9, choice >> 7, &python.python.layout))
		return python;
	if (choice & 1)
		return (struct interpreter){ .kind = INTERPRETER_PHP, .php = { FAKE_BASE, 144 } };
	return (struct interpreter){ .kind = INTERPRETER_RUBY,
				     .ruby = { 64, 64, 112, choice & 2, 40, 8 } };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct memory_walk *walker;
	static struct fake_memory memory;
	static __u64 epoch;
	if (size < 2 + NATIVE_FRAMES)
		return 0;
	read_lines(data, size);
	examine_file(data, size);
	fake_memory_fill(&memory, data + 2, size - 2, 0);
	struct interpreter interpreter = choose_interpreter(data[0]);

	struct catalog *catalog = catalog_create((struct record_sink){ .write = check_record });
	keys = bpf_keys_create(catalog, NULL, &epoch);
	struct runtime_stacks *stacks = runtime_stacks_create(catalog, keys);
	walker = walker ?: memory_walk_create();
	uint32_t owner = 0;
	struct walked_thread thread = { .interpreter = &interpreter,
					.thread_pointer = FAKE_BASE + 8 * FAKE_FIRST_NUMBER,
					.futex = FAKE_BASE + 8U * data[1],
					.now_ns = 1,
					.epoch = epoch += 1 << 20,
					.read = fake_memory_read,
					.send = take_message,
					.context = &memory,
					.is_first_thread = true };
	uint64_t key = memory_walk_frames(walker, &thread, &owner);
	AUTO_FREE struct native_outline *outline =
		xcalloc(1, sizeof(*outline) + NATIVE_FRAMES * sizeof(*outline->frames));
	for (; outline->count < NATIVE_FRAMES; outline->count++)
		outline->frames[outline->count].role = data[size - 1 - outline->count] % 4;
	struct user_stack native = { .id = 1, .whole = data[1] & 1, .outline = outline };
	if (!key != !runtime_stacks_find(stacks, native, key))
		abort();
	runtime_stacks_destroy(stacks);
	bpf_keys_destroy(keys);
	catalog_destroy(catalog);
	return 0;
}
