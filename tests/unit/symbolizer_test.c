/* The test program names its own functions. */
#include "symbolize/symbolizer.h"

#include <link.h>
#include <sys/auxv.h>

#include "base/alloc.h"
#include "elf/image.h"
#include "tests/unit/test.h"

#define OWN_PATH "/proc/self/exe"

static int note_bias(struct dl_phdr_info *info, size_t size, void *bias)
{
	(void)size;
	*(uint64_t *)bias = info->dlpi_addr;
	return 1;
}

/* One byte into test_random(), as nm would print it. */
static uint64_t own_address(void)
{
	uint64_t bias = 0;
	dl_iterate_phdr(note_bias, &bias);
	return (uintptr_t)test_random - bias + 1;
}

static struct capture_file own_file(enum capture_file_kind kind)
{
	struct elf_image *image = elf_image_open(OWN_PATH);
	REQUIRE(image);
	struct capture_file file = { .id = 1,
				     .kind = kind,
				     .path = OWN_PATH,
				     .build_id_size = image->build_id.size,
				     .size = image->size,
				     .mtime_ns = image->mtime_ns };
	memcpy(file.build_id, image->build_id.bytes, sizeof(file.build_id));
	elf_image_destroy(image);
	return file;
}

/* Names one frame, whose function starts at 0x10 if it turns out to be unnamed. */
static void expect_name(struct capture_file file, uint64_t address, const char *saved,
			const char *expected)
{
	struct symbolizer *symbolizer =
		symbolizer_create(&(struct symbolizer_options){ .no_inline = true });
	const struct capture_record records[] = {
		{ .type = CAPTURE_FILE, .file = file },
		{ .type = CAPTURE_FRAME, .frame = { 1, file.id, address, 0x10 } },
		{ .type = CAPTURE_SAVED_NAME, .saved_name = { 1, saved, 1, NULL, 0 } },
	};
	for (size_t i = 0; i < ARRAY_SIZE(records) - !saved; i++)
		symbolizer_add(symbolizer, &records[i]);
	struct named_frame named;
	symbolizer_name(symbolizer, 1, &named);
	symbolizer_trim(symbolizer);
	EXPECT_NUMBER(named.names.count, 1);
	EXPECT_TEXT(named.names.names[0].function, expected);
	EXPECT_NUMBER(named.names.unnamed, expected[0] == '[');
	EXPECT_NUMBER(named.offset, !named.names.unnamed);
	symbolizer_destroy(symbolizer);
}

TEST(a_file_is_used_only_if_it_is_the_recorded_one)
{
	struct capture_file file = own_file(CAPTURE_FILE_ELF);
	expect_name(file, own_address(), NULL, "test_random");
	file.build_id[0] ^= 1;
	file.build_id_size = 20;
	expect_name(file, own_address(), NULL, "[exe+0x10]");
	file.build_id_size = 0;
	expect_name(file, own_address(), NULL, "test_random");
	file.mtime_ns -= 2000000000;
	expect_name(file, own_address(), NULL, "[exe+0x10]");
}

TEST(file_offsets_are_named_only_with_proof_of_the_file)
{
	struct elf_file *elf = elf_file_open(OWN_PATH);
	uint64_t offset = 0;
	CU_ASSERT_TRUE(elf_file_offset_of(elf, own_address(), &offset));
	elf_file_destroy(elf);
	struct capture_file file = own_file(CAPTURE_FILE_UNREAD);
	expect_name(file, offset, NULL, "test_random");
	file.build_id_size = file.size = file.mtime_ns = 0;
	expect_name(file, offset, NULL, "[exe+0x10]");
}

TEST(saved_names_are_tidied_and_missing_ones_say_where_they_are)
{
	const struct capture_file kernel = { .id = 1, .kind = CAPTURE_FILE_KERNEL, .path = "" };
	const struct capture_file vdso = { .id = 1, .kind = CAPTURE_FILE_VDSO, .path = "[vdso]" };
	const struct capture_file jit = { .id = 1, .kind = CAPTURE_FILE_JIT, .path = "" };
	expect_name(kernel, 0x20, "schedule", "schedule");
	expect_name(kernel, 0x20, "_RNvNtCs1234_6kernel4sync4wait", "kernel::sync::wait");
	expect_name(jit, 0x20, "void Pool.take(long)", "void Pool.take");
	expect_name(jit, 0x20, "JS:*f /app/(a)/f.js:1:2", "JS:*f /app/(a)/f.js:1:2");
	expect_name(jit, 0x20, "py::f:/app(2)/f.py", "py::f:/app(2)/f.py");
	expect_name(jit, 0x20, "", "[jit]");
	expect_name(kernel, 0x20, NULL, "[kernel]");
	expect_name(vdso, 0x20, NULL, "[vdso+0x10]");
	expect_name((struct capture_file){ .path = "" }, 0x20, NULL, "[unknown]");
}

TEST(the_vdso_lists_each_name_once_and_is_named_from_memory)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR); /* NOLINT */
	if (!header) {
		test_skip("needs a vdso");
		return;
	}
	struct elf_file *file = elf_file_from_memory(
		header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	REQUIRE(file);
	struct elf_symbol listed, found;
	size_t clocks = 0;
	for (size_t position = 0; elf_file_next(file, &position, &listed);) {
		if (strcmp(listed.name, "__vdso_clock_gettime") != 0 &&
		    strcmp(listed.name, "__kernel_clock_gettime") != 0)
			continue;
		clocks++;
		REQUIRE(elf_file_find(file, listed.address + listed.size - 1, &found));
		EXPECT_TEXT(found.name, listed.name);
	}
	EXPECT_NUMBER(clocks, 1);
	elf_file_destroy(file);
}
