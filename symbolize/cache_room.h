/*
 * Bounds the cache of copies. It holds at most CACHE_MAX_SIZE, and never takes the last twentieth
 * of its disk. To make room, the copies that were used least recently are deleted.
 */
#pragma once

#include <stdint.h>

#define CACHE_MAX_SIZE UINT64_C(1000000000)

/*
 * What one writer knows of the cache's size, so that it need not list the folder for each of many
 * small copies. All zeroes means that it knows nothing yet.
 */
struct cache_room {
	uint64_t used, listed_ns;
};

enum cache_room_answer {
	CACHE_ROOM_MADE,
	CACHE_ROOM_OVER_CAP,
	CACHE_ROOM_DISK_FULL,
};

/* Makes room in `folder` for a copy of this size. It deletes nothing if that cannot help. */
enum cache_room_answer cache_room_make(struct cache_room *room, int folder, uint64_t size);
