/* What the workloads share. Each has a known answer, and functions that stay in its stacks. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define FRAME __attribute__((noinline)) static
#else
#define FRAME __attribute__((noipa)) static
#endif

#define CHECK(ok) ((ok) ? (void)0 : (perror(#ok), exit(1)))

static inline long long clock_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline void name_thread(const char *name)
{
	prctl(PR_SET_NAME, name);
}

static inline void put_byte(int fd)
{
	CHECK(write(fd, "x", 1) == 1);
}

/* 0 at the end of the file. */
static inline int get_byte(int fd)
{
	char byte;
	return read(fd, &byte, 1) == 1;
}

/* Argument `index` as a number, or `otherwise`. */
static inline long number_argument(int argc, char **argv, int index, long otherwise)
{
	return index < argc ? strtol(argv[index], NULL, 10) : otherwise;
}

__attribute__((always_inline)) static inline void burn_microseconds(long microseconds)
{
	for (long long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + microseconds * 1000;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
		for (volatile int i = 0; i < 20000; i++)
			continue;
}

static inline pthread_t spawn_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, run, argument));
	return thread;
}

/* One thing that a workload can do. `words` are the arguments after its name. */
struct mode {
	const char *name;
	void (*run)(char **words);
};

/* Runs the mode that the first argument names. The list ends with an empty one. */
static inline int run_mode(const struct mode *modes, char **argv)
{
	for (; argv[1] && modes->name; modes++) {
		if (strcmp(argv[1], modes->name) == 0) {
			modes->run(argv + 2);
			return 0;
		}
	}
	return 2;
}
