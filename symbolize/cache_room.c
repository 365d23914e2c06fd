#include "symbolize/cache_room.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/regular_file.h"
#include "base/vec.h"

/* Other recorders write to the folder too, so a listing is trusted only for so long. */
#define LISTING_LIFE_NS NS_PER_S
/* A full cache frees this much extra, so that the next small copy finds room at once. */
#define SLACK_SIZE (CACHE_MAX_SIZE / 100)

enum {
	RESERVED_PART = 20,
	BLOCK_SIZE = 4096,
	STAT_BLOCK_SIZE = 512,
};

struct copy {
	char *name;
	uint64_t size, size_on_disk, used_ns;
};

typedef VEC(struct copy) copy_list;

static void copy_list_deinit(copy_list *copies)
{
	vec_foreach (copy, copies)
		free(copy->name);
	vec_deinit(copies);
}

static uint64_t in_whole_blocks(uint64_t size)
{
	return (size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
}

static int by_last_use(const void *a, const void *b)
{
	const struct copy *first = a, *second = b;
	return COMPARE(first->used_ns, second->used_ns);
}

/* Lists the copies, least recently used first. The cache stamps a copy's mtime at each use. */
static copy_list list_copies(int folder)
{
	copy_list copies = { 0 };
	int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	if (!listing) {
		close_fd(&fd);
		return copies;
	}
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct stat status;
		if (fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		vec_push(&copies,
			 (struct copy){ xstrdup(entry->d_name), in_whole_blocks(status.st_size),
					(uint64_t)status.st_blocks * STAT_BLOCK_SIZE,
					regular_file_mtime_ns(&status) });
	}
	closedir(listing);
	vec_sort(&copies, by_last_use);
	return copies;
}

/* How many bytes must be freed before `size` more would leave the disk's reserve alone. */
static uint64_t disk_shortage(int folder, uint64_t size)
{
	struct statvfs disk;
	/* A file system without a size, such as ramfs, has no blocks. */
	if (fstatvfs(folder, &disk) || !disk.f_blocks)
		return 0;
	uint64_t wanted = size + (uint64_t)disk.f_blocks * disk.f_frsize / RESERVED_PART;
	uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
	return wanted > available ? wanted - available : 0;
}

/* Returns false if the copies take less of the disk than the `shortage`. */
static bool delete_oldest(struct cache_room *room, int folder, uint64_t size, uint64_t shortage)
{
	CLEANUP(copy_list_deinit) copy_list copies = list_copies(folder);
	*room = (struct cache_room){ .listed_ns = monotonic_ns() };
	uint64_t on_disk = 0, freed = 0;
	vec_foreach (copy, &copies) {
		room->used += copy->size;
		on_disk += copy->size_on_disk;
	}
	if (on_disk < shortage)
		return false;
	uint64_t wanted = room->used + size > CACHE_MAX_SIZE ? size + SLACK_SIZE : size;
	vec_foreach (copy, &copies) {
		if (room->used + wanted <= CACHE_MAX_SIZE && freed >= shortage)
			break;
		if (unlinkat(folder, copy->name, 0) == 0) {
			room->used -= copy->size;
			freed += copy->size_on_disk;
		}
	}
	return true;
}

enum cache_room_answer cache_room_make(struct cache_room *room, int folder, uint64_t size)
{
	size = in_whole_blocks(size);
	if (size > CACHE_MAX_SIZE)
		return CACHE_ROOM_OVER_CAP;
	uint64_t shortage = disk_shortage(folder, size);
	if (shortage || room->used + size > CACHE_MAX_SIZE || !room->listed_ns ||
	    monotonic_ns() - room->listed_ns > LISTING_LIFE_NS) {
		/* A deleted copy that is still open frees nothing, so the disk is asked again. */
		if (!delete_oldest(room, folder, size, shortage) || disk_shortage(folder, size))
			return CACHE_ROOM_DISK_FULL;
	}
	if (room->used + size > CACHE_MAX_SIZE)
		return CACHE_ROOM_OVER_CAP;
	room->used += size;
	return CACHE_ROOM_MADE;
}
