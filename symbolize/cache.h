/*
 * Copies of the ELF files that a later symbolize could no longer reach: deleted, replaced, or in a
 * container. They lie in $XDG_CACHE_HOME/wakechain or ~/.cache/wakechain. Under sudo that is the
 * invoking user's folder, used with that user's rights. The way there is checked as in
 * base/folder.h, and no symlink is followed to the folder itself or inside it. Any thread may call
 * these.
 *
 * A file is known by its build id or, lacking one, by its path, size and mtime.
 */
#pragma once

#include "base/error.h"
#include "capture/records.h"

#define CACHE_MAX_FILE_SIZE (UINT64_C(1) << 30)

/* Copies `fd`, which stays the caller's, unless it is kept already. A copy appears only whole. */
int cache_store(const struct capture_file *file, int fd, struct error *err);
/* Opens the copy, or returns -1. The caller checks that it is what it should be. */
int cache_find(const struct capture_file *file);
