/*
 * Opening the file behind another process's mapping: also in a container, after the process has
 * gone, or once the file is deleted. No path is trusted: what it leads to must be a regular file,
 * and the one that was mapped.
 */
#pragma once

#include <sys/stat.h>

#include "base/vec.h"
#include "collectors/record/drain/mapped_files.h"

/* The roots of recent processes, for the files of those that are too short-lived to ask. */
struct reach {
	VEC(int) roots;
};

void reach_deinit(struct reach *reach);

/* Returns a descriptor and fills in *status, or returns -1. */
int reach_open(struct reach *reach, const struct mapping_report *mapping, struct stat *status);

/* Whether the file has been written to since it was mapped. */
bool reach_is_rewritten(const struct mapping_report *mapping, const struct stat *status);

/* A descriptor for the process's root, or -1. */
int reach_root(uint32_t pid);
/* Opens a regular file with `path` and every symlink in it confined to that root. */
int reach_open_in(int root_fd, const char *path);
