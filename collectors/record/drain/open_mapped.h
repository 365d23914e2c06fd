/*
 * Opening the file behind another process's mapping: also in a container, after the process has
 * gone, or once the file is deleted. No path is trusted: what it leads to must be a regular file,
 * and the one that was mapped.
 */
#pragma once

#include <sys/stat.h>

#include "base/vec.h"
#include "collectors/record/drain/mapping_report.h"

/* The roots of recent processes, for the files of those that are too short-lived to ask. */
struct recent_roots {
	VEC(int) roots;
};

void recent_roots_deinit(struct recent_roots *reach);

/* Returns a descriptor and fills in *status, or returns -1. */
int open_mapped_file(struct recent_roots *reach, const struct mapping_report *mapping,
		     struct stat *status);

/* A descriptor for the process's root, or -1. */
int open_mapped_root(uint32_t pid);
/* Opens a regular file with `path` and every symlink in it confined to that root. */
int open_mapped_in_root(int root_fd, const char *path);
