#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/program.h"

enum {
	MAX_LINKS = 40, /* as in the kernel */
	FOLDER_FLAGS = O_PATH | O_DIRECTORY | O_CLOEXEC,
};

struct walk {
	const char *path; /* for messages */
	bool create;
	int links;
	struct error *err;
};

static int walk_path(struct walk *walk, int from, const char *path);

static int walk_failed(const struct walk *walk)
{
	return error_errno(walk->err, "cannot use the folder %s", walk->path);
}

static bool is_in_proc(int fd)
{
	struct statfs system;
	return !fstatfs(fd, &system) && system.f_type == PROC_SUPER_MAGIC;
}

/* Root's own link is read and walked, since it may lead through other people's. */
static int follow_root_link(struct walk *walk, int parent, int link)
{
	char target[PATH_MAX];
	ssize_t size = readlinkat(link, "", target, sizeof(target) - 1);
	if (size < 0)
		return walk_failed(walk);
	if (++walk->links > MAX_LINKS) {
		errno = ELOOP;
		return walk_failed(walk);
	}
	target[size] = '\0';
	return walk_path(walk, parent, target);
}

static int follow_link(struct walk *walk, int parent, const char *name, int link, uid_t owner)
{
	bool harmless = geteuid() != 0 || is_in_proc(link);
	if (!harmless && owner == 0)
		return follow_root_link(walk, parent, link);

	int fd = openat(parent, name, FOLDER_FLAGS);
	if (fd < 0)
		return walk_failed(walk);
	struct stat status;
	if (harmless || (!fstat(fd, &status) && status.st_uid == owner))
		return fd;
	close(fd);
	return error_set(
		walk->err,
		"%s: as root, not following the symlink '%s' that user %u made to someone else's folder; give the real path",
		walk->path, name, owner);
}

static int walk_step(struct walk *walk, int parent, const char *name)
{
	bool made = walk->create && !mkdirat(parent, name, 0700);
	int make_errno = errno;
	AUTO_CLOSE int fd = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 && walk->create && !made)
		errno = make_errno;
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return walk_failed(walk);
	if (S_ISLNK(status.st_mode))
		return follow_link(walk, parent, name, fd, status.st_uid);

	int folder = openat(fd, ".", FOLDER_FLAGS);
	if (folder < 0)
		return walk_failed(walk);
	if (made)
		program_give_to_sudo_user(folder);
	return folder;
}

static int walk_path(struct walk *walk, int from, const char *path)
{
	int fd = openat(from, *path == '/' ? "/" : ".", FOLDER_FLAGS);
	if (fd < 0)
		return walk_failed(walk);
	AUTO_FREE char *names = xstrdup(path);
	char *rest = names;
	for (const char *name; fd >= 0 && (name = strsep(&rest, "/"));) {
		if (!*name)
			continue;
		int next = walk_step(walk, fd, name);
		close(fd);
		fd = next;
	}
	return fd;
}

int folder_open(const char *path, struct error *err)
{
	return walk_path(&(struct walk){ .path = path, .err = err }, AT_FDCWD, path);
}

int folder_create(const char *path, struct error *err)
{
	return walk_path(&(struct walk){ .path = path, .create = true, .err = err }, AT_FDCWD,
			 path);
}
