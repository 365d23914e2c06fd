/*
 * CUnit tests register themselves: write TEST(what_it_shows) { ... } in any file here, and the file
 * becomes a suite. Tests run from the top of the checkout.
 */
#pragma once

#include <CUnit/CUnit.h>
#include <stdint.h>

void test_register(const char *file, const char *name, CU_TestFunc function);

#define TEST(name)                                                                                 \
	static void name(void);                                                                    \
	__attribute__((constructor)) static void register_##name(void)                             \
	{                                                                                          \
		test_register(__FILE__, #name, name);                                              \
	}                                                                                          \
	static void name(void)

/* Counts the running test as skipped. Return from it next. */
void test_skip(const char *why);

/* Like CUnit's own assertions, but a failure shows both values. */
#define EXPECT_TEXT(actual, expected) test_expect_text(actual, expected, __FILE__, __LINE__)
#define EXPECT_NUMBER(actual, expected) test_expect_number(actual, expected, __FILE__, __LINE__)
#define EXPECT_CONTAINS(text, part) test_expect_contains(text, part, __FILE__, __LINE__)
/* Ends the test unless `condition` holds. */
#define REQUIRE(condition) ((condition) ? (void)0 : test_abort(#condition, __FILE__, __LINE__))

void test_expect_text(const char *actual, const char *expected, const char *file, int line);
void test_expect_number(uint64_t actual, uint64_t expected, const char *file, int line);
void test_expect_contains(const char *text, const char *part, const char *file, int line);
_Noreturn void test_abort(const char *condition, const char *file, int line);

/* The next number below `bound` of the repeatable sequence that *seed stands for. */
uint64_t test_random(uint64_t *seed, uint64_t bound);
