/*
 * Opens the file behind another process's mapping, even if the process is in a container, has gone,
 * or has deleted the file. No path is trusted: what it leads to must be a regular file, and must be
 * the very file that was mapped.
 */
#pragma once

#include <sys/stat.h>

#include "base/vec.h"
#include "collectors/record/drain/mapping_report.h"

/* A way to reach a root folder later, without a descriptor that would keep its mount busy. */
struct recent_root {
	uint64_t mount, inode;
	uint32_t pid; /* This process has the root, or had it. */
	char *path;   /* This is where the folder is in our own root, or NULL. */
};

/* The roots of recent processes, latest first, for finding the files of those that have gone. */
struct recent_roots {
	VEC(struct recent_root) roots;
};

void recent_roots_deinit(struct recent_roots *recent);

/* Returns a descriptor and fills in *status, or returns -1. */
int open_mapped_file(struct recent_roots *recent, const struct mapping_report *mapping,
		     struct stat *status);
/* Whether open_mapped_file() might fail just because too many files are open. */
bool open_mapped_lacks_descriptors(void);

/* Returns a descriptor for the process's root, or -1. */
int open_mapped_root(uint32_t pid);
/* Opens a regular file. Neither `path` nor any symlink on it can lead out of the given root. */
int open_mapped_in_root(int root_fd, const char *path);
