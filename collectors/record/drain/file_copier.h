/* Copies files into the symbolizer's cache on a thread of its own, so that no event waits for it.
 */
#pragma once

#include "base/error.h"
#include "capture/records.h"

struct keeper;

struct keeper *keeper_create(void);
/* Waits for the copies, and gives the last failure. */
int keeper_destroy(struct keeper *keeper, struct error *err);

/* Both arguments stay the caller's. A copy that fails costs only that file's names. */
void keeper_add(struct keeper *keeper, const struct capture_file *file, int fd);
