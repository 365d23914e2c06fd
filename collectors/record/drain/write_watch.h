/*
 * Tells whether a file has been written to, even after it has been deleted. It uses inotify, whose
 * watches, unlike descriptors, keep neither a deleted file's blocks nor its file system in use.
 */
#pragma once

#include <stdbool.h>

#include "base/map.h"

/* Start with `fd` at -1 and the rest zeroes. */
struct write_watches {
	int fd;
	struct map users; /* The number of users of each watch that has seen no write. */
};

void write_watches_deinit(struct write_watches *watches);
/* Takes in what the kernel has queued. Call it now and then, so that the queue stays short. */
void write_watches_update(struct write_watches *watches);

/* Starts to watch an open file. A watch that could not be made is -1, and is never clean. */
int write_watch_add(struct write_watches *watches, int fd);
void write_watch_remove(struct write_watches *watches, int watch);
/* Whether it is certain that nobody has written to the file since the watch was added. */
bool write_watch_is_clean(struct write_watches *watches, int watch);
