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

/* A copy can be cancelled after each step. */
#define COPY_STEP_SIZE (8 << 20)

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

static bool copy_bytes(int from, int to, off_t size, const atomic_bool *cancelled)
{
	for (off_t offset = 0; offset < size;) {
		size_t step = size - offset < COPY_STEP_SIZE ? size - offset : COPY_STEP_SIZE;
		/* One call shares blocks where it can. The other works across file systems. */
		ssize_t count = copy_file_range(from, &offset, to, NULL, step, 0);
		if (count <= 0)
			count = sendfile(to, from, &offset, step);
		if (count == 0 || *cancelled) {
			errno = count ? ECANCELED : ESTALE;
			return false;
		}
		if (count < 0 && errno != EINTR)
			return false;
	}
	return true;
}

static bool is_unchanged(const struct capture_file *file, int fd)
{
	struct stat status;
	if (fstat(fd, &status) == 0 && (uint64_t)status.st_size == file->size &&
	    regular_file_mtime_ns(&status) == file->mtime_ns)
		return true;
	errno = ESTALE;
	return false;
}

/* On failure errno says why. It is ESTALE if the file has changed. */
static bool put_in_place(int folder, const char *name, const struct capture_file *file, int fd,
			 const atomic_bool *cancelled)
{
	AUTO_FREE char *partial = xasprintf(".%s.%d.%" PRIx64, name, gettid(), monotonic_ns());
	AUTO_CLOSE int copy =
		openat(folder, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (copy < 0)
		return false;
	if (copy_bytes(fd, copy, (off_t)file->size, cancelled) && is_unchanged(file, fd) &&
	    renameat(folder, partial, folder, name) == 0)
		return true;
	int reason = errno;
	unlinkat(folder, partial, 0);
	errno = reason;
	return false;
}

/* A stripped file has the build id of its original, so the larger of the two is kept. */
static bool has_already(int folder, const char *name, uint64_t size)
{
	struct stat kept;
	if (fstatat(folder, name, &kept, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(kept.st_mode) ||
	    (uint64_t)kept.st_size < size)
		return false;
	utimensat(folder, name, NULL, AT_SYMLINK_NOFOLLOW);
	return true;
}

static int cannot_keep(const struct capture_file *file, const struct cache_folder *folder,
		       const char *reason, struct error *err)
{
	return error_set(
		err, "cannot keep a copy of %s in %s/" FOLDER_NAME " (XDG_CACHE_HOME moves it): %s",
		file->path, folder->base ?: "~/.cache", reason);
}

int cache_store(struct cache_room *room, const struct capture_file *file, int fd,
		const atomic_bool *cancelled, struct error *err)
{
	CLEANUP(buf_deinit) struct buf name = { 0 };
	entry_name(file, &name);
	CLEANUP(cache_close) struct cache_folder folder = cache_open(true);
	if (folder.fd < 0)
		return cannot_keep(file, &folder, strerror(errno), err);
	if (has_already(folder.fd, name.data, file->size))
		return 0;
	if (*cancelled)
		return cannot_keep(file, &folder, strerror(ECANCELED), err);

	enum cache_room_answer answer = cache_room_make(room, folder.fd, file->size);
	if (answer == CACHE_ROOM_OVER_CAP)
		return error_set(err, "%s is too large to keep a copy of; name it with --sysroot",
				 file->path);
	if (answer == CACHE_ROOM_DISK_FULL)
		return cannot_keep(file, &folder, "it would take the last 5% of that disk", err);
	if (!put_in_place(folder.fd, name.data, file, fd, cancelled))
		return cannot_keep(
			file, &folder,
			errno == ESTALE ? "it was overwritten too soon" : strerror(errno), err);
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
	if (fd >= 0)
		futimens(fd, NULL); /* The mtime tells when a copy was last used. */
	return fd;
}
