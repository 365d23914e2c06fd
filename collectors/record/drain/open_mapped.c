#include "collectors/record/drain/open_mapped.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/regular_file.h"

enum {
	MOST_ROOTS = 16,
	/* These are the root, the path in it, and the file. */
	DESCRIPTORS_NEEDED = 3,
};

void recent_roots_deinit(struct recent_roots *recent)
{
	vec_foreach (root, &recent->roots)
		free(root->path);
	vec_deinit(&recent->roots);
}

static int open_folder(const char *path)
{
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int open_mapped_root(uint32_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/root", pid);
	return open_folder(path);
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
	/* The device is not compared: overlayfs and btrfs give stat() a different one. */
	bool same = fstat(fd, status) == 0 && status->st_ino == mapping->inode &&
		    !mapping_report_is_outdated(mapping, status);
	long generation = 0;
	if (same && mapping->generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0)
		same = (uint32_t)generation == (uint32_t)mapping->generation;
	if (!same)
		close_fd(&fd);
	return fd;
}

/* Fills in all but the path. */
static bool identify_root(uint32_t pid, struct recent_root *root)
{
	AUTO_CLOSE int fd = open_mapped_root(pid);
	struct statx status;
	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) < 0)
		return false;
	*root = (struct recent_root){ status.stx_mnt_id, status.stx_ino, pid, NULL };
	return true;
}

static bool is_same_root(const struct recent_root *a, const struct recent_root *b)
{
	return a->mount == b->mount && a->inode == b->inode;
}

/* The root of a chroot has a path that we can use. That of a container shows as "/". */
static char *path_of_root(uint32_t pid)
{
	char link[32], path[PATH_MAX];
	snprintf(link, sizeof(link), "/proc/%u/root", pid);
	ssize_t size = readlink(link, path, sizeof(path));
	return size > 1 ? xstrndup(path, size) : NULL;
}

/* Puts the process's root first among those to try. */
static void remember_root(struct recent_roots *recent, uint32_t pid)
{
	struct recent_root root, earlier;
	if (!identify_root(pid, &root))
		return;
	size_t at = 0;
	while (at < recent->roots.count && !is_same_root(&root, &recent->roots.items[at]))
		at++;
	if (at < recent->roots.count) {
		/* A process that has lived longer is likelier to be there the next time. */
		if (identify_root(recent->roots.items[at].pid, &earlier) &&
		    is_same_root(&root, &earlier))
			root.pid = earlier.pid;
	} else if (at < MOST_ROOTS) {
		vec_push(&recent->roots, root);
	} else {
		at--;
	}
	root.path = path_of_root(pid);
	free(recent->roots.items[at].path);
	memmove(recent->roots.items + 1, recent->roots.items, at * sizeof(root));
	recent->roots.items[0] = root;
}

/* Closes `root`, which may be -1. */
static int open_from_root(int root, const struct mapping_report *mapping, struct stat *status)
{
	if (root < 0)
		return -1;
	int fd = verified(open_mapped_in_root(root, mapping->path), mapping, status);
	close(root);
	return fd;
}

static int open_from_recent_roots(const struct recent_roots *recent,
				  const struct mapping_report *mapping, struct stat *status)
{
	vec_foreach (root, &recent->roots) {
		int fd = open_from_root(open_mapped_root(root->pid), mapping, status);
		if (fd < 0 && root->path)
			fd = open_from_root(open_folder(root->path), mapping, status);
		if (fd >= 0)
			return fd;
	}
	return -1;
}

static int open_by_path(const char *path, const struct mapping_report *mapping, struct stat *status)
{
	return verified(regular_file_open(AT_FDCWD, path, 0), mapping, status);
}

int open_mapped_file(struct recent_roots *recent, const struct mapping_report *mapping,
		     struct stat *status)
{
	char link[80];
	snprintf(link, sizeof(link), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
		 mapping->start, mapping->end);
	int fd = open_by_path(link, mapping, status);
	remember_root(recent, mapping->pid);
	if (fd < 0)
		fd = open_from_recent_roots(recent, mapping, status);
	if (fd < 0 && mapping->parent_pid)
		fd = open_from_root(open_mapped_root(mapping->parent_pid), mapping, status);
	if (fd < 0)
		fd = open_by_path(mapping->path, mapping, status);
	if (fd < 0) {
		snprintf(link, sizeof(link), "/proc/%u/exe", mapping->pid);
		fd = open_by_path(link, mapping, status);
	}
	return fd;
}

bool open_mapped_lacks_descriptors(void)
{
	int fds[DESCRIPTORS_NEEDED];
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	bool lacking = fds[DESCRIPTORS_NEEDED - 1] < 0;
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close_fd(&fds[i]);
	return lacking;
}
