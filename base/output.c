#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/folder.h"
#include "base/program.h"
#include "base/stall.h"
#include "base/text.h"

#define OLD_SUFFIX ".old"

enum {
	STREAM_BUFFER_SIZE = 64 * 1024,
	LOCK_ATTEMPTS = 100,
	LOCK_PAUSE_US = 10000,
};

/* Where a path leads: to a descriptor to write directly, or else to a name in a folder. */
struct place {
	int direct, folder;
	const char *name;
};

struct output {
	char *path;
	struct place place;
	char *temporary; /* its name in the folder; NULL while it has none */
	FILE *stream;
	char buffer[STREAM_BUFFER_SIZE];
};

static int cannot_write(const char *path, struct error *err)
{
	const char *fix = errno == ENOSPC || errno == EDQUOT
				  ? "; free some space, or write elsewhere"
			  : errno == EACCES || errno == EROFS ? "; write elsewhere with -o"
							      : "";
	int saved = errno;
	const char *cause = saved == ECANCELED ? "its reader has stalled" : strerror(saved);
	error_format(err, "cannot write %s: %s%s", strcmp(path, "-") ? path : "standard output",
		     cause, fix);
	errno = saved;
	return -1;
}

/* The descriptor of this process that `path` stands for, or -1. */
static int own_descriptor(const char *path)
{
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (!strcmp(path, "/dev/stderr"))
		return STDERR_FILENO;
	uint64_t fd;
	if ((text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/")) &&
	    text_to_u64(strrchr(path, '/') + 1, &fd) && fd <= INT_MAX)
		return (int)fd;
	return -1;
}

static bool is_own_or_invokers(uid_t owner)
{
	uid_t uid;
	gid_t gid;
	return owner == geteuid() || (program_sudo_user(&uid, &gid) && owner == uid);
}

/* Opens what is already at the place if it is to be written directly. */
static int open_special(struct place *place, const char *path, struct error *err)
{
	struct stat found, opened;
	if (fstatat(place->folder, place->name, &found, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : cannot_write(path, err);
	if (S_ISREG(found.st_mode) || S_ISLNK(found.st_mode))
		return 0;
	if (!S_ISCHR(found.st_mode) && !S_ISFIFO(found.st_mode))
		return error_set(err, "cannot write %s: it is %s; name a file", path,
				 S_ISDIR(found.st_mode) ? "a folder" : "a disk or a socket");
	if (S_ISFIFO(found.st_mode) && geteuid() == 0 && !is_own_or_invokers(found.st_uid))
		return error_set(
			err, "cannot write %s: it is a FIFO that user %u made; name another file",
			path, found.st_uid);

	place->direct =
		openat(place->folder, place->name, O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
	if (place->direct < 0 || fstat(place->direct, &opened))
		return cannot_write(path, err);
	if (opened.st_dev != found.st_dev || opened.st_ino != found.st_ino)
		return error_set(err, "cannot write %s: it was replaced just now; try again", path);
	return 0;
}

static void do_nothing(__attribute__((unused)) int number)
{
}

/* Makes `ulimit -f` an error of write(). Unlike SIG_IGN, a handler does not pass to a command. */
static void survive_size_limit(void)
{
	if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
}

/* The place borrows `path`, and needs place_deinit() even after a failure. */
static int place_init(struct place *place, const char *path, struct error *err)
{
	const char *slash = strrchr(path, '/');
	*place = (struct place){ -1, -1, slash ? slash + 1 : path };
	survive_size_limit();
	int own = own_descriptor(path);
	if (own >= 0) {
		place->direct = fcntl(own, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		return place->direct < 0 ? cannot_write(path, err) : 0;
	}
	if (!*place->name)
		return error_set(err, "cannot write '%s': name a file", path);
	AUTO_FREE char *folder = slash ? xstrndup(path, slash + 1 - path) : xstrdup(".");
	place->folder = folder_open(folder, err);
	if (place->folder < 0)
		return error_set(err, "cannot write %s: %s", path, err->message);
	return open_special(place, path, err);
}

static void place_deinit(struct place *place)
{
	close_fd(&place->direct);
	close_fd(&place->folder);
}

static int place_take_direct(struct place *place)
{
	int fd = place->direct;
	place->direct = -1;
	return fd;
}

static char *temporary_name(void)
{
	return xasprintf(".wakechain-%d-%llx.tmp", getpid(), (unsigned long long)monotonic_ns());
}

/* A file with no name leaves nothing behind after a kill, but naming it later takes /proc. */
static int create_temporary(struct output *output, mode_t mode)
{
	int folder = output->place.folder, fd = -1;
	if (!access("/proc/self/fd", X_OK))
		fd = openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (fd < 0) {
		output->temporary = temporary_name();
		fd = openat(folder, output->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	}
	return fd;
}

static int name_temporary(struct output *output)
{
	int fd = fileno(output->stream);
	if (!output->temporary) {
		AUTO_FREE char *source = xasprintf("/proc/self/fd/%d", fd);
		output->temporary = temporary_name();
		if (linkat(AT_FDCWD, source, output->place.folder, output->temporary,
			   AT_SYMLINK_FOLLOW))
			return -1;
	}
	program_give_to_sudo_user(fd);
	return 0;
}

struct output *output_open(const char *path, mode_t mode, struct error *err)
{
	struct output *output = xcalloc(1, sizeof(*output));
	output->path = xstrdup(path);
	if (place_init(&output->place, output->path, err)) {
		output_discard(output);
		return NULL;
	}
	int fd = place_take_direct(&output->place);
	if (fd >= 0)
		place_deinit(&output->place);
	else
		fd = create_temporary(output, mode);
	if (fd < 0 || !(output->stream = fdopen(fd, "w"))) {
		cannot_write(path, err);
		close_fd(&fd);
		output_discard(output);
		return NULL;
	}
	setvbuf(output->stream, output->buffer, _IOFBF, sizeof(output->buffer));
	return output;
}

FILE *output_stream(struct output *output)
{
	return output->stream;
}

int output_fd(const struct output *output)
{
	return fileno(output->stream);
}

/* Closes the stream, and leaves a file under its temporary name. Returns -1 with errno set. */
static int finish_writing(struct output *output)
{
	bool is_pending = output->place.folder >= 0;
	/* errno may have changed since a write failed. Failing once more brings the cause back. */
	if (ferror(output->stream) && is_pending)
		fputc('\n', output->stream);
	if (fflush(output->stream) || ferror(output->stream)) {
		errno = errno ? errno : EIO;
		return -1;
	}
	if (is_pending && name_temporary(output))
		return -1;
	FILE *stream = output->stream;
	output->stream = NULL;
	return fclose(stream) ? -1 : 0;
}

/* Does nothing if there is no temporary file. Returns -1 with errno set. */
static int rename_temporary(struct output *output, const char *name)
{
	int folder = output->place.folder;
	if (output->temporary && renameat(folder, output->temporary, folder, name))
		return -1;
	free(output->temporary);
	output->temporary = NULL;
	return 0;
}

/*
 * Keeps other wakechains from renaming files in the folder until the result is closed. Anyone who
 * can read a folder can lock it for good, so after a second this goes on without the lock.
 */
static int lock_folder(int folder)
{
	int lock = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	for (int attempt = 0; lock >= 0 && attempt < LOCK_ATTEMPTS; attempt++) {
		if (!flock(lock, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
			break;
		usleep(LOCK_PAUSE_US);
	}
	return lock;
}

int output_commit(struct output *output, struct error *err)
{
	int status = 0;
	if (finish_writing(output) || rename_temporary(output, output->place.name))
		status = cannot_write(output->path, err);
	output_discard(output);
	return status;
}

static bool leads_to(const char *path, const struct stat *wanted)
{
	struct stat found;
	return !stat(path, &found) && found.st_dev == wanted->st_dev &&
	       found.st_ino == wanted->st_ino;
}

char *output_find(const char *path, int fd)
{
	static const char *const suffixes[] = { "", OLD_SUFFIX };
	struct stat wanted;
	if (fstat(fd, &wanted))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *candidate = xasprintf("%s%s", path, suffixes[i]);
		if (leads_to(candidate, &wanted))
			return candidate;
		free(candidate);
	}
	return NULL;
}

char *output_commit_over(struct output *output, int original_fd, struct error *err)
{
	char *path = NULL;
	int status = finish_writing(output) ? cannot_write(output->path, err) : 0;
	if (!status) {
		int lock = lock_folder(output->place.folder);
		path = output_find(output->path, original_fd)
			       ?: xasprintf("%s.%d", output->path, getpid());
		status = rename_temporary(output, basename(path)) ? cannot_write(path, err) : 0;
		close_fd(&lock);
	}
	if (status)
		free(path);
	output_discard(output);
	return status ? NULL : path;
}

void output_discard(struct output *output)
{
	if (!output)
		return;
	if (output->stream)
		fclose(output->stream);
	if (output->temporary)
		unlinkat(output->place.folder, output->temporary, 0);
	place_deinit(&output->place);
	free(output->temporary);
	free(output->path);
	free(output);
}

static int cannot_move_earlier(const struct output *output, struct error *err)
{
	return error_errno(err, "cannot move the earlier %s to %s" OLD_SUFFIX, output->path,
			   output->path);
}

/* Foresees the usual reasons for which output_publish() would fail. Returns -1 with errno set. */
static int check_can_move_earlier(const struct place *place)
{
	struct stat earlier, old, folder;
	if (place->folder < 0 || fstatat(place->folder, place->name, &earlier, AT_SYMLINK_NOFOLLOW))
		return 0;
	AUTO_FREE char *old_name = xasprintf("%s" OLD_SUFFIX, place->name);
	if (fstatat(place->folder, old_name, &old, AT_SYMLINK_NOFOLLOW)) {
		if (errno != ENOENT)
			return -1;
		old = earlier;
	}
	uid_t self = geteuid();
	bool only_own_files = self != 0 && !fstat(place->folder, &folder) &&
			      (folder.st_mode & S_ISVTX) && folder.st_uid != self;
	if (S_ISDIR(old.st_mode))
		errno = EISDIR;
	else if (only_own_files && (earlier.st_uid != self || old.st_uid != self))
		errno = EPERM;
	else
		return 0;
	return -1;
}

struct output *output_open_live(const char *path, mode_t mode, struct error *err)
{
	struct output *output = output_open(path, mode, err);
	if (!output || !check_can_move_earlier(&output->place))
		return output;
	cannot_move_earlier(output, err);
	output_discard(output);
	return NULL;
}

static int take_the_name(struct output *output, struct error *err)
{
	const struct place *place = &output->place;
	AUTO_FREE char *old_name = xasprintf("%s" OLD_SUFFIX, place->name);
	if (renameat(place->folder, place->name, place->folder, old_name) && errno != ENOENT)
		return cannot_move_earlier(output, err);
	return rename_temporary(output, place->name) ? cannot_write(output->path, err) : 0;
}

int output_publish(struct output *output, struct error *err)
{
	if (output->place.folder < 0)
		return 0;
	if (name_temporary(output))
		return cannot_write(output->path, err);
	int lock = lock_folder(output->place.folder);
	int status = take_the_name(output, err);
	close_fd(&lock);
	if (!status)
		place_deinit(&output->place);
	return status;
}

int write_all(int fd, const void *data, size_t size, const char *name, struct error *err)
{
	return stall_write(fd, data, size) ? cannot_write(name, err) : 0;
}
