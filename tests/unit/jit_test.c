#include "symbolize/jit_map.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/clock.h"
#include "tests/unit/test.h"

struct runtime {
	struct jit_map *map;
	int fd;
	size_t writes;
};

static struct runtime runtime_start(void)
{
	return (struct runtime){ jit_map_create(), memfd_create("map", MFD_CLOEXEC), 0 };
}

static void runtime_end(struct runtime *runtime)
{
	jit_map_destroy(runtime->map);
	close(runtime->fd);
}

#define RUNTIME CLEANUP(runtime_end) struct runtime

/* The runtime writes, and the file is read at `now_ns`. */
static void put_bytes(struct runtime *runtime, const void *data, size_t size, uint64_t now_ns)
{
	EXPECT_NUMBER(write(runtime->fd, data, size), size);
	runtime->writes += size > 0;
	/* A time in the future tells nothing, so a slow test does not look like an old file. */
	struct timespec later = { .tv_sec = INT32_MAX, .tv_nsec = (long)runtime->writes };
	futimens(runtime->fd, (struct timespec[]){ later, later });
	jit_map_read(runtime->map, runtime->fd, now_ns);
}

static void put(struct runtime *runtime, const char *text, uint64_t now_ns)
{
	put_bytes(runtime, text, strlen(text), now_ns);
}

static const char *during(const struct runtime *runtime, uint64_t address, uint64_t first_ns,
			  uint64_t last_ns)
{
	struct jit_symbol symbol;
	return jit_map_find(runtime->map, address, first_ns, last_ns, &symbol) ? symbol.name : "-";
}

static const char *at(const struct runtime *runtime, uint64_t address, uint64_t time_ns)
{
	return during(runtime, address, time_ns, time_ns);
}

TEST(perf_maps_are_read_as_runtimes_and_people_write_them)
{
	RUNTIME runtime = runtime_start();
	put(&runtime,
	    "\xef\xbb\xbf"
	    "1000 20 JS:*tick /app/main.js:3:1\n"
	    "not a line\n\n"
	    "0x00000000000013f0 0x0000000000000040 void Pool.take(long)\r\n"
	    "ffffffffffffffff 10 wraps\n"
	    "100000 300000 large\n"
	    "9000 10 last",
	    10);
	EXPECT_TEXT(at(&runtime, 0x101f, 20), "JS:*tick /app/main.js:3:1");
	EXPECT_TEXT(at(&runtime, 0x1020, 20), "-");
	EXPECT_TEXT(at(&runtime, 0x1410, 20), "void Pool.take(long)");
	EXPECT_TEXT(at(&runtime, 0x3fffff, 20), "large");
	EXPECT_TEXT(at(&runtime, 4, 20), "-");
	EXPECT_TEXT(at(&runtime, 0x9000, 20), "-");
	jit_map_read_last(runtime.map, runtime.fd, 30);
	EXPECT_TEXT(at(&runtime, 0x9000, 20), "last");
}

TEST(a_line_may_come_in_pieces)
{
	RUNTIME runtime = runtime_start();
	put(&runtime, "10", 10);
	put(&runtime, "00 20 py::wa", 20);
	put(&runtime, "it\n", 30);
	EXPECT_TEXT(at(&runtime, 0x1000, 15), "py::wait");
}

TEST(reused_code_is_named_only_where_the_time_tells)
{
	RUNTIME runtime = runtime_start();
	put(&runtime, "1000 20 oldest\n1000 20 old\n", 10);
	put(&runtime, "", 20);
	put(&runtime, "1010 20 new\n", 30);
	EXPECT_TEXT(at(&runtime, 0x1018, 5), "-");
	EXPECT_TEXT(at(&runtime, 0x1018, 15), "old");
	EXPECT_TEXT(at(&runtime, 0x1018, 25), "-");
	EXPECT_TEXT(at(&runtime, 0x1018, 35), "new");
	EXPECT_TEXT(during(&runtime, 0x1018, 15, 35), "-");
	EXPECT_TEXT(during(&runtime, 0x1008, 15, 35), "old");
}

TEST(the_last_line_wins_in_a_map_that_was_still_before_it_was_read)
{
	RUNTIME runtime = runtime_start();
	dprintf(runtime.fd, "1000 20 old\n1000 20 new\n");
	struct timespec minute_ago = { .tv_sec = time(NULL) - 60 };
	futimens(runtime.fd, (struct timespec[]){ minute_ago, minute_ago });
	jit_map_read(runtime.map, runtime.fd, 1000 * NS_PER_S);
	EXPECT_TEXT(at(&runtime, 0x1000, 999 * NS_PER_S), "new");
	EXPECT_TEXT(at(&runtime, 0x1000, 1 * NS_PER_S), "-");
}

TEST(a_rewritten_map_names_what_both_lists_agree_on)
{
	RUNTIME runtime = runtime_start();
	put(&runtime, "1000 20 stays\n2000 20 goes\n", 10);
	put(&runtime, "", 20);
	lseek(runtime.fd, 0, SEEK_SET);
	put(&runtime, "3000 20 added\n1000 20 stays\n2000 20 comes\n", 30);
	EXPECT_TEXT(at(&runtime, 0x1000, 15), "stays");
	EXPECT_TEXT(at(&runtime, 0x2000, 15), "-");
	EXPECT_TEXT(at(&runtime, 0x2000, 35), "comes");
	EXPECT_TEXT(at(&runtime, 0x3000, 15), "added");
}

TEST(an_endless_line_costs_only_itself)
{
	RUNTIME runtime = runtime_start();
	CLEANUP(buf_deinit) struct buf text = { 0 };
	buf_printf(&text, "1000 20 %0600000d 3000 20 inside\n2000 20 after\n", 0);
	put(&runtime, buf_string(&text), 10);
	EXPECT_NUMBER(strlen(at(&runtime, 0x1000, 20)), JIT_MAX_NAME_LENGTH);
	EXPECT_TEXT(at(&runtime, 0x2000, 20), "after");
	EXPECT_TEXT(at(&runtime, 0x3000, 20), "-");
}

TEST(a_pipe_is_not_read)
{
	int ends[2];
	REQUIRE(pipe(ends) == 0);
	RUNTIME runtime = { jit_map_create(), ends[0], 0 };
	CU_ASSERT_FALSE(jit_map_read(runtime.map, runtime.fd, 10));
	close(ends[1]);
}

static void add_words(struct buf *dump, const uint64_t *words, size_t count)
{
	buf_add(dump, words, count * sizeof(*words));
}

static void add_load(struct buf *dump, uint64_t time_ns, uint64_t start, uint64_t size,
		     uint64_t index, const char *name)
{
	uint64_t total = 56 + strlen(name) + 1 + size;
	add_words(dump, (uint64_t[]){ total << 32, time_ns, 0, start, start, size, index }, 7);
	buf_add(dump, name, strlen(name) + 1);
	memset(buf_reserve(dump, size), 0x90, size);
	dump->size += size;
}

TEST(jitdump_names_follow_its_times_however_it_is_cut)
{
	CLEANUP(buf_deinit) struct buf dump = { 0 };
	add_words(&dump, (uint64_t[]){ 0x14A695444, 40, 0, 0, 0 }, 5);
	add_load(&dump, 100, 0x1000, 0x20, 1, "first");
	add_words(&dump, (uint64_t[]){ UINT64_C(24) << 32 | 2, 150, 0 }, 3); /* debug lines */
	add_load(&dump, 160, 0x100000, 0x50000, 2, "large");
	add_load(&dump, 200, 0x1000, 0x20, 3, "second");
	add_words(&dump, (uint64_t[]){ UINT64_C(64) << 32 | 1, 300, 0, 0, 0x1000, 0x2000, 0x20, 3 },
		  8);
	add_words(&dump, (uint64_t[]){ 0, 0, 0 }, 3); /* damage */

	for (uint64_t round = 0, seed = 1; round < 8; round++) {
		RUNTIME runtime = runtime_start();
		for (size_t done = 0, size; done < dump.size; done += size) {
			size = 1 + test_random(&seed, done < 200 ? 30 : dump.size - done);
			put_bytes(&runtime, dump.data + done, size, 1000 + done);
		}
		EXPECT_TEXT(at(&runtime, 0x1004, 50), "-");
		EXPECT_TEXT(at(&runtime, 0x1004, 199), "first");
		EXPECT_TEXT(at(&runtime, 0x1004, 200), "second");
		EXPECT_TEXT(during(&runtime, 0x1004, 150, 250), "-");
		EXPECT_TEXT(at(&runtime, 0x1004, 350), "-");
		EXPECT_TEXT(at(&runtime, 0x2004, 350), "second");
		EXPECT_TEXT(at(&runtime, 0x14ffff, 350), "large");
	}
}
