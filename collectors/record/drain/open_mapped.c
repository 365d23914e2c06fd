#include "collectors/record/drain/open_mapped.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/regular_file.h"

enum {
	MOST_ROOTS = 16
};

void recent_roots_deinit(struct recent_roots *reach)
{
	vec_foreach (root, &reach->roots)
		close_fd(root);
	vec_deinit(&reach->roots);
}

int open_mapped_root(uint32_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/root", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int open_mapped_in_root(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	AUTO_CLOSE int place = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	if (place < 0 && errno == ENOSYS)
		return regular_file_open(root_fd, path + strspn(path, "/"), O_NOFOLLOW);
	if (place < 0)
		return -1;
	char link[40];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", place);
	return regular_file_open(AT_FDCWD, link, 0);
}

/* Returns `fd` if it is the mapped file, and otherwise closes it. */
static int verified(int fd, const struct mapping_report *mapping, struct stat *status)
{
	if (fd < 0)
		return -1;
	/* Overlayfs and btrfs show stat() another device than the mapping has, so that is no test.
	 */
	bool same = fstat(fd, status) == 0 && status->st_ino == mapping->inode &&
		    !mapping_report_is_outdated(mapping, status);
	long generation = 0;
	if (same && mapping->generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0)
		same = (uint32_t)generation == (uint32_t)mapping->generation;
	if (!same)
		close_fd(&fd);
	return fd;
}

static bool same_mount_point(int first, int second)
{
	struct statx a, b;
	unsigned wanted = STATX_INO | STATX_MNT_ID;
	return statx(first, "", AT_EMPTY_PATH, wanted, &a) == 0 &&
	       statx(second, "", AT_EMPTY_PATH, wanted, &b) == 0 && a.stx_ino == b.stx_ino &&
	       a.stx_mnt_id == b.stx_mnt_id;
}

/* Puts the process's root first among those to try. */
static void remember_root(struct recent_roots *reach, uint32_t pid)
{
	int root = open_mapped_root(pid);
	if (root < 0)
		return;
	size_t at = 0;
	while (at < reach->roots.count && !same_mount_point(root, reach->roots.items[at]))
		at++;
	if (at == MOST_ROOTS)
		at--;
	if (at == reach->roots.count)
		vec_push(&reach->roots, -1);
	close_fd(&reach->roots.items[at]);
	memmove(reach->roots.items + 1, reach->roots.items, at * sizeof(root));
	reach->roots.items[0] = root;
}

int open_mapped_file(struct recent_roots *reach, const struct mapping_report *mapping,
		     struct stat *status)
{
	char link[80];
	snprintf(link, sizeof(link), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
		 mapping->start, mapping->end);
	int fd = verified(regular_file_open(AT_FDCWD, link, 0), mapping, status);
	remember_root(reach, mapping->pid);
	for (size_t i = 0; fd < 0 && i < reach->roots.count; i++)
		fd = verified(open_mapped_in_root(reach->roots.items[i], mapping->path), mapping,
			      status);
	if (fd < 0)
		fd = verified(regular_file_open(AT_FDCWD, mapping->path, 0), mapping, status);
	if (fd < 0) {
		snprintf(link, sizeof(link), "/proc/%u/exe", mapping->pid);
		fd = verified(regular_file_open(AT_FDCWD, link, 0), mapping, status);
	}
	return fd;
}
