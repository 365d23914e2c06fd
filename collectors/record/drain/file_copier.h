/*
 * Copies files into the symbolizer's cache on a thread of its own, so that no event waits for it.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "capture/records.h"

/* The job, its file and its descriptor stay the caller's, and must last until it is `done`. */
struct copy_job {
	const struct capture_file *file;
	int fd;
	atomic_bool cancelled; /* The caller may set this at any time. */

	atomic_bool done;
	bool failed;
	struct error failure;
};

struct file_copier;

struct file_copier *file_copier_create(void);
/* Waits for the jobs that are left. */
void file_copier_destroy(struct file_copier *copier);

/* Jobs are done in the order in which they are added. */
void file_copier_add(struct file_copier *copier, struct copy_job *job);
