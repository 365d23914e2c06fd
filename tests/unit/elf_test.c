#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "elf/go_table.h"
#include "elf/image.h"
#include "elf/mappings.h"
#include "tests/unit/test.h"

static bool find_own_mapping(struct mapping_reader *reader, const void *address,
			     struct process_mapping *mapping)
{
	mapping_reader_open(reader, getpid(), 0);
	while (mapping_reader_next(reader, mapping))
		if ((uintptr_t)address >= mapping->start && (uintptr_t)address < mapping->end)
			return true;
	return false;
}

TEST(a_mapping_tells_its_place_and_its_deleted_file)
{
	long page = getpagesize();
	AUTO_CLOSE int fd = memfd_create("two  words", MFD_CLOEXEC);
	struct stat status;
	REQUIRE(fd >= 0 && ftruncate(fd, 3 * page) == 0 && fstat(fd, &status) == 0);
	char *code = mmap(NULL, 2 * page, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, page);
	REQUIRE(code != MAP_FAILED);

	CLEANUP(mapping_reader_close) struct mapping_reader reader;
	struct process_mapping mapping;
	REQUIRE(find_own_mapping(&reader, code, &mapping));
	EXPECT_NUMBER(mapping.start, (uintptr_t)code);
	EXPECT_NUMBER(mapping.end - mapping.start, 2 * page);
	EXPECT_NUMBER(mapping.offset, page);
	EXPECT_NUMBER(mapping.device, status.st_dev);
	EXPECT_NUMBER(mapping.inode, status.st_ino);
	EXPECT_TEXT(mapping.path, "/memfd:two  words (deleted)");
	EXPECT_NUMBER(mapping.path_length, sizeof("/memfd:two  words") - 1);
	CU_ASSERT(mapping.executable && mapping.deleted);
	munmap(code, 2 * page);
}

TEST(plain_memory_has_no_path)
{
	void *data = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CLEANUP(mapping_reader_close) struct mapping_reader reader;
	struct process_mapping mapping;
	REQUIRE(find_own_mapping(&reader, data, &mapping));
	EXPECT_TEXT(mapping.path, "");
	CU_ASSERT(!mapping.executable && !mapping.deleted && !mapping.inode);
	munmap(data, 1);
}

TEST(a_process_that_is_not_there_has_no_mappings)
{
	CLEANUP(mapping_reader_close) struct mapping_reader reader;
	struct process_mapping mapping;
	CU_ASSERT(!mapping_reader_open(&reader, INT32_MAX, 0));
	CU_ASSERT(!mapping_reader_next(&reader, &mapping));
}

TEST(the_quick_read_of_a_build_id_agrees_with_the_image)
{
	struct elf_image *image = elf_image_open("/bin/sh");
	REQUIRE(image);
	struct build_id id = build_id_read(image->fd);
	if (!image->build_id.size)
		test_skip("/bin/sh has no build id");
	else
		CU_ASSERT(build_id_equal(&id, &image->build_id));
	elf_image_destroy(image);

	AUTO_CLOSE int text = open("Makefile", O_RDONLY | O_CLOEXEC);
	EXPECT_NUMBER(build_id_read(text).size, 0);
}

/* testdata/stacks/tiny.S lists what this file's table holds. */
#define TINY_GO "testdata/fuzz/unwind/go"

TEST(a_go_table_gives_functions_and_frame_sizes)
{
	struct elf_image *image = elf_image_open(TINY_GO);
	REQUIRE(image && go_is_in_image(image));
	uint64_t entry = image->header.e_entry;
	struct go_table *table = go_table_create(image);
	elf_image_destroy(image);
	REQUIRE(table);

	struct go_function first, second;
	REQUIRE(go_table_find(table, entry, &first) && go_table_find(table, first.end, &second));
	EXPECT_TEXT(first.name, "runtime.goexit");
	EXPECT_NUMBER(first.start, entry);
	EXPECT_TEXT(second.name, "main.main");
	int32_t size;
	CU_ASSERT(go_table_frame_size(table, &second, second.start + 3, &size) && size == 0);
	CU_ASSERT(go_table_frame_size(table, &second, second.start + 4, &size) && size == 16);
	CU_ASSERT(!go_table_find(table, entry - 1, &first));
	CU_ASSERT(!go_table_find(table, second.end, &first));
	go_table_destroy(table);
}

TEST(a_go_table_that_disagrees_with_the_runtime_about_the_code_is_not_used)
{
	struct elf_image *file = elf_image_open(TINY_GO);
	REQUIRE(file);
	char *bytes = xmalloc(file->size);
	REQUIRE(elf_image_read(file, bytes, file->size, 0));
	const GElf_Shdr *data = &elf_image_section(file, ".noptrdata")->header;
	bytes[data->sh_offset + data->sh_size - 2 * sizeof(uint64_t)]++; /* the end of the code */
	struct elf_image *changed = elf_image_from_memory(bytes, file->size);
	CU_ASSERT(go_is_in_image(changed));
	CU_ASSERT_PTR_NULL(go_table_create(changed));
	elf_image_destroy(changed);
	elf_image_destroy(file);
}

TEST(a_c_program_is_not_go_with_or_without_sections)
{
	struct elf_image *image = elf_image_open("/proc/self/exe");
	REQUIRE(image);
	CU_ASSERT(!go_is_in_image(image));
	elf_image_unload(image);
	CU_ASSERT(!elf_image_has_sections(image) && !go_is_in_image(image));
	elf_image_load(image);
	CU_ASSERT_PTR_NOT_NULL(elf_image_section(image, ".text"));
	elf_image_destroy(image);
}
