#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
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
