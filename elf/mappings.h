/*
 * Reads the list of a process's mappings from /proc, in order of address:
 *
 *	CLEANUP(mapping_reader_close) struct mapping_reader reader;
 *	mapping_reader_open(&reader, pid, 0);
 *	for (struct process_mapping mapping; mapping_reader_next(&reader, &mapping);)
 *		...
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* The kernel appends this to the path of a file that has been deleted or replaced. */
#define MAPPING_DELETED_SUFFIX " (deleted)"

struct process_mapping {
	uint64_t start, end;
	uint64_t offset; /* of `start` in the file */
	dev_t device;
	uint64_t inode; /* 0 for memory that has no file */
	bool executable;
	/*
	 * As the kernel prints it: a path in the process's own mount namespace, a name such as
	 * "[vdso]", or "". It is valid until the next mapping is read.
	 */
	const char *path;
	size_t path_length; /* not counting MAPPING_DELETED_SUFFIX */
	bool deleted;
};

struct mapping_reader {
	FILE *file;
	char *line;
	size_t capacity;
};

/*
 * Opens the list as thread `tid` sees it, or the first thread if `tid` is 0. A thread that has
 * ended sees an empty list, even while the rest of its process lives. On failure this returns false
 * with errno set, and the reader is an empty one.
 */
bool mapping_reader_open(struct mapping_reader *reader, pid_t pid, pid_t tid);
bool mapping_reader_next(struct mapping_reader *reader, struct process_mapping *mapping);
void mapping_reader_close(struct mapping_reader *reader);
