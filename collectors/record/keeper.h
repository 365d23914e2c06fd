/* Copies files into the symbolizer's cache on a thread of its own, so that no event waits for it.
 */
#pragma once

#include "capture/records.h"

struct keeper;

struct keeper *keeper_create(void);
/* Waits for the copies. */
void keeper_destroy(struct keeper *keeper);

/* Both arguments stay the caller's. A copy that fails costs only that file's names. */
void keeper_add(struct keeper *keeper, const struct capture_file *file, int fd);
