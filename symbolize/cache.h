/*
 * Copies of the ELF files that a later symbolize might not be able to reach, because they have been
 * deleted or replaced, or lie in a container. A file is known by its build id or, if it has none,
 * by its path, size and mtime. symbolize/cache_room.h bounds their size.
 *
 * The copies lie in $XDG_CACHE_HOME/wakechain or ~/.cache/wakechain. Under sudo that is the
 * invoking user's folder, and is written with that user's rights. The way there is checked as in
 * base/folder.h, and no symlink is followed to the folder itself or inside it. Any thread may call
 * these functions.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "capture/records.h"
#include "symbolize/cache_room.h"

/*
 * Copies `fd`, which stays the caller's, unless the cache has the file already. A copy appears only
 * when it is whole, and only if `fd` had the file's size and mtime throughout. Another thread may
 * set `cancelled` to make this fail early.
 */
int cache_store(struct cache_room *room, const struct capture_file *file, int fd,
		const atomic_bool *cancelled, struct error *err);

/* Opens the copy, or returns -1. The caller checks that it is what it should be. */
int cache_find(const struct capture_file *file);
