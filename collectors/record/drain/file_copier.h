/* Copies files into the symbolizer's cache on a thread of its own, so that no event waits for it.
 */
#pragma once

#include "base/error.h"
#include "capture/records.h"

struct file_copier;

struct file_copier *file_copier_create(void);
/* Waits for the copies, and gives the last failure. */
int file_copier_destroy(struct file_copier *copier, struct error *err);

/* Both arguments stay the caller's. A copy that fails costs only that file's names. */
void file_copier_add(struct file_copier *copier, const struct capture_file *file, int fd);
