/*
 * What a process may do that bears on return probes, judged by the functions that its program and
 * libraries use. The C library is exempt: it does these things only when asked to. Whatever cannot
 * be read, or may load more code, has every hazard. A process with no HAZARD_UNWINDS is calm.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum hazard {
	/* It may read or leave the return addresses on its stack, other than by longjmp. */
	HAZARD_UNWINDS = 1,
	HAZARD_EXECS = 2, /* It or a child may run another program. */
	/*
	 * A probe that is tied to its first thread may not see all of it: it, or what it execs, may
	 * fork, or that thread may end before the others.
	 */
	HAZARD_SPREADS = 4,
	HAZARD_ALL = 7,
};

/* All zeroes is none. */
struct hazards {
	unsigned found;
	char evidence[512]; /* for the first of them in the order above, as "./db uses dlopen" */
};

void hazards_add_process(struct hazards *hazards, pid_t pid);
/* The program `fd`, found at `path`, with the libraries that it would load if started from here. */
void hazards_add_program(struct hazards *hazards, int fd, const char *path);
/* Whether `fd` can only be run as a process's program, and not be loaded into another. */
bool hazards_is_program(int fd);
