/* Runs the registered tests, or those whose file or name holds the argument, one result a line. */
#include "tests/unit/test.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/vec.h"

struct test {
	const char *file, *name;
	CU_TestFunc function;
};

static VEC(struct test) tests;
static const char *skip_reason;

void test_register(const char *file, const char *name, CU_TestFunc function)
{
	vec_push(&tests, (struct test){ file, name, function });
}

void test_skip(const char *why)
{
	skip_reason = why;
}

void test_expect_text(const char *actual, const char *expected, const char *file, int line)
{
	AUTO_FREE char *message = xasprintf("got\n%s\nexpected\n%s", actual ?: "NULL", expected);
	CU_assertImplementation(actual && strcmp(actual, expected) == 0, line, message, file, "",
				CU_FALSE);
}

void test_expect_number(uint64_t actual, uint64_t expected, const char *file, int line)
{
	char message[64] = "";
	if (actual != expected)
		snprintf(message, sizeof(message), "got %" PRId64 ", expected %" PRId64,
			 (int64_t)actual, (int64_t)expected);
	CU_assertImplementation(actual == expected, line, message, file, "", CU_FALSE);
}

void test_expect_contains(const char *text, const char *part, const char *file, int line)
{
	AUTO_FREE char *message = xasprintf("no \"%s\" in\n%s", part, text ?: "NULL");
	CU_assertImplementation(text && strstr(text, part), line, message, file, "", CU_FALSE);
}

void test_abort(const char *condition, const char *file, int line)
{
	CU_assertImplementation(CU_FALSE, line, condition, file, "", CU_TRUE);
	abort();
}

uint64_t test_random(uint64_t *seed, uint64_t bound)
{
	uint64_t x = *seed += 0x9e3779b97f4a7c15ULL;
	x = (x ^ x >> 32) * 0xd6e8feb86659fd93ULL;
	x = (x ^ x >> 32) * 0xd6e8feb86659fd93ULL;
	return (x ^ x >> 32) % bound;
}

static int run(const struct test *test)
{
	CU_pSuite suite = CU_get_suite(test->file) ?: CU_add_suite(test->file, NULL, NULL);
	skip_reason = NULL;
	CU_run_test(suite, CU_add_test(suite, test->name, test->function));

	const char *file = basename(test->file);
	int shown = 0;
	for (CU_pFailureRecord f = CU_get_failure_list(); f && shown < 5; f = f->pNext, shown++)
		printf("    %s:%u: %s\n", f->strFileName, f->uiLineNumber, f->strCondition);
	if (shown)
		printf("FAIL %s: %s\n", file, test->name);
	else if (skip_reason)
		printf("skip %s: %s (%s)\n", file, test->name, skip_reason);
	else
		printf("ok   %s: %s\n", file, test->name);
	fflush(stdout);
	return shown > 0;
}

int main(int argc, char **argv)
{
	if (CU_initialize_registry() != CUE_SUCCESS)
		return 1;
	int failed = 0;
	vec_foreach (test, &tests)
		if (argc < 2 || strstr(test->file, argv[1]) || strstr(test->name, argv[1]))
			failed |= run(test);
	CU_cleanup_registry();
	return failed;
}
