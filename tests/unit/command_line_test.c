/* What is kept of a command line, and what is left out as perhaps secret. */
#include "collectors/record/identify/command_line.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "tests/unit/test.h"

static struct command_line line_of(const char *first_word)
{
	return (struct command_line){ first_word, strlen(first_word) + 1 };
}

TEST(a_title_ends_before_the_first_word_that_may_be_secret)
{
	static const char *const cases[][2] = {
		{ "postgres: app shop [local] idle in transaction",
		  "postgres: app shop [local] idle in transaction" },
		{ "nginx: master process nginx -g secret", "nginx: master process nginx" },
		{ "worker:   3 token=secret more", "worker: 3" },
		{ "celery redis://user:secret@host/0", "celery" },
		{ "--password secret", "" },
		{ "/opt/my app/server", NULL },
		{ "/usr/bin/server", NULL },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(buf_deinit) struct buf title = { 0 };
		EXPECT_NUMBER(command_line_title(line_of(cases[i][0]), "server", false, &title),
			      cases[i][1] != NULL);
		EXPECT_TEXT(buf_string(&title), cases[i][1] ?: "");
	}
}

TEST(a_program_goes_by_the_name_that_started_it)
{
	EXPECT_TEXT(command_line_program(line_of("/usr/bin/python3"), "python3.11"), "python3");
	EXPECT_TEXT(command_line_program(line_of("-bash"), "bash"), "bash");
	EXPECT_TEXT(command_line_program(line_of("php-fpm: pool www"), "php-fpm8.2"), "php-fpm8.2");
	EXPECT_TEXT(command_line_program(line_of("token=secret"), "app"), "app");
}

TEST(only_regular_files_count_as_named)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_CLOSE int folder = open(".", O_PATH | O_CLOEXEC);
	/* A lookup may need the disk until the kernel has cached it. */
	REQUIRE(!access("tests/run", R_OK) && !access("/dev/null", R_OK));
	CU_ASSERT(command_line_names_file("tests/run", root, folder) != FILE_TEST_NO);
	EXPECT_NUMBER(command_line_names_file("tests/run", root, -1), FILE_TEST_NO);
	static const char *const others[] = { "tests", "/dev/null", "secret", "" };
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		CU_ASSERT(command_line_names_file(others[i], root, folder) != FILE_TEST_YES);
}
