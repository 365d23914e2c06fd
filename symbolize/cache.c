#include "symbolize/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/sendfile.h>

#include "base/alloc.h"
#include "base/folder.h"
#include "base/intern.h"
#include "base/program.h"
#include "base/regular_file.h"
#include "symbolize/hex.h"

#define FOLDER_NAME "wakechain"

/* The cache's folder. While it is open, this thread uses files with the rights of its owner. */
struct cache_folder {
	char *base; /* This is the path of the folder that holds it. */
	int fd;
	bool under_sudo;
	uid_t user, own_uid;
	gid_t own_gid;
};

static char *base_path(uid_t uid, bool under_sudo)
{
	const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	if (base && base[0] == '/')
		return xstrdup(base);
	struct passwd entry, *found = NULL;
	char strings[4096];
	if (under_sudo || !home || home[0] != '/') {
		getpwuid_r(uid, &entry, strings, sizeof(strings), &found);
		home = found ? found->pw_dir : NULL;
	}
	return home ? xasprintf("%s/.cache", home) : NULL;
}

static int open_inside(const char *base, bool create)
{
	struct error ignored;
	AUTO_CLOSE int parent =
		create ? folder_create(base, &ignored) : folder_open(base, &ignored);
	if (parent < 0 || (create && mkdirat(parent, FOLDER_NAME, 0700) != 0 && errno != EEXIST))
		return -1;
	return openat(parent, FOLDER_NAME, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* On failure `fd` is -1 and errno says why. */
static struct cache_folder cache_open(bool for_writing)
{
	struct cache_folder folder = { .fd = -1, .user = geteuid() };
	uid_t uid = 0;
	gid_t gid = 0;
	bool has_users_rights = true;
	folder.under_sudo = program_sudo_user(&uid, &gid);
	if (folder.under_sudo)
		folder.user = uid;
	folder.base = base_path(folder.user, folder.under_sudo);
	if (folder.under_sudo) {
		/* These report no failure, so the only way to know is to ask again. */
		folder.own_gid = setfsgid(gid);
		folder.own_uid = setfsuid(uid);
		has_users_rights = (uid_t)setfsuid(-1) == uid && (gid_t)setfsgid(-1) == gid;
	}
	if (!folder.base)
		errno = ENOENT;
	else if (for_writing && !has_users_rights)
		errno = EPERM;
	else
		folder.fd = open_inside(folder.base, for_writing);
	return folder;
}

static void cache_close(struct cache_folder *folder)
{
	if (folder->under_sudo) {
		setfsuid(folder->own_uid);
		setfsgid(folder->own_gid);
	}
	close_fd(&folder->fd);
	free(folder->base);
}

static const char *entry_name(const struct capture_file *file, struct buf *name)
{
	if (file->build_id_size)
		hex_add_bytes(name, file->build_id, file->build_id_size);
	else
		buf_printf(name, "%016" PRIx64 "-%" PRIu64 "-%" PRIu64,
			   hash_bytes(file->path, strlen(file->path)), file->size, file->mtime_ns);
	return buf_string(name);
}

static bool copy_bytes(int from, int to, off_t size)
{
	for (off_t offset = 0; offset < size;) {
		/* The first shares blocks where it can; the second works across file systems. */
		ssize_t count = copy_file_range(from, &offset, to, NULL, size - offset, 0);
		if (count <= 0)
			count = sendfile(to, from, &offset, size - offset);
		if (count == 0)
			errno = ENODATA;
		if (count <= 0 && errno != EINTR)
			return false;
	}
	return true;
}

static bool put_in_place(int folder, const char *name, int fd, off_t size)
{
	AUTO_FREE char *partial = xasprintf(".%s.%d.%" PRIx64, name, gettid(), monotonic_ns());
	AUTO_CLOSE int copy =
		openat(folder, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (copy < 0)
		return false;
	if (copy_bytes(fd, copy, size) && renameat(folder, partial, folder, name) == 0)
		return true;
	int reason = errno;
	unlinkat(folder, partial, 0);
	errno = reason;
	return false;
}

int cache_store(const struct capture_file *file, int fd, struct error *err)
{
	struct stat source, kept;
	if (fstat(fd, &source) != 0 || !S_ISREG(source.st_mode))
		return error_set(err, "cannot keep a copy of %s: not a regular file", file->path);
	if ((uint64_t)source.st_size > CACHE_MAX_FILE_SIZE)
		return error_set(err, "%s is too large to keep a copy of; name it with --sysroot",
				 file->path);

	CLEANUP(buf_deinit) struct buf name = { 0 };
	entry_name(file, &name);
	CLEANUP(cache_close) struct cache_folder folder = cache_open(true);
	/* A stripped file has the build id of its original: keep the larger. */
	if (folder.fd >= 0 && fstatat(folder.fd, name.data, &kept, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISREG(kept.st_mode) && kept.st_size >= source.st_size)
		return 0;
	if (folder.fd < 0 || !put_in_place(folder.fd, name.data, fd, source.st_size))
		return error_errno(err,
				   "cannot keep a copy of %s in %s/" FOLDER_NAME
				   " (XDG_CACHE_HOME moves it)",
				   file->path, folder.base ?: "~/.cache");
	return 0;
}

int cache_find(const struct capture_file *file)
{
	CLEANUP(buf_deinit) struct buf name = { 0 };
	CLEANUP(cache_close) struct cache_folder folder = cache_open(false);
	if (folder.fd < 0)
		return -1;
	int fd = regular_file_open(folder.fd, entry_name(file, &name), O_NOFOLLOW);
	/* A thread without capabilities is still root, so it takes only what the user could. */
	struct stat status;
	if (fd >= 0 && folder.under_sudo && (fstat(fd, &status) || status.st_uid != folder.user))
		close_fd(&fd);
	return fd;
}
