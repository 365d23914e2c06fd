/* What the workloads share. Each has a known answer, and functions that stay in its stacks. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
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
