#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/folder.h"
#include "base/program.h"
#include "base/text.h"

enum {
	STREAM_BUFFER_SIZE = 64 * 1024,
	CREATE_FLAGS = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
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
	error_format(err, "cannot write %s: %s%s", strcmp(path, "-") ? path : "standard output",
		     strerror(saved), fix);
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
		fd = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	if (fd < 0) {
		output->temporary = temporary_name();
		fd = openat(folder, output->temporary, CREATE_FLAGS, mode);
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

/* Returns -1 with errno set. */
static int put_in_place(struct output *output)
{
	const struct place *place = &output->place;
	/* errno may have changed since a write failed, so a file that is lost anyway fails again.
	 */
	if (ferror(output->stream) && place->folder >= 0)
		fputc('\n', output->stream);
	if (fflush(output->stream) || ferror(output->stream)) {
		errno = errno ? errno : EIO;
		return -1;
	}
	if (place->folder >= 0 && name_temporary(output))
		return -1;
	FILE *stream = output->stream;
	output->stream = NULL;
	if (fclose(stream))
		return -1;
	if (place->folder >= 0 &&
	    renameat(place->folder, output->temporary, place->folder, place->name))
		return -1;
	free(output->temporary);
	output->temporary = NULL;
	return 0;
}

int output_commit(struct output *output, struct error *err)
{
	int status = put_in_place(output) ? cannot_write(output->path, err) : 0;
	output_discard(output);
	return status;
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

int output_create_live(const char *path, mode_t mode, struct error *err)
{
	CLEANUP(place_deinit) struct place place;
	if (place_init(&place, path, err))
		return -1;
	if (place.direct >= 0)
		return place_take_direct(&place);

	AUTO_FREE char *old = xasprintf("%s.old", place.name);
	if (renameat(place.folder, place.name, place.folder, old) && errno != ENOENT &&
	    errno != EROFS)
		return error_errno(err, "cannot move the earlier %s to %s.old", path, path);
	int fd = openat(place.folder, place.name, CREATE_FLAGS, mode);
	if (fd < 0)
		return cannot_write(path, err);
	program_give_to_sudo_user(fd);
	return fd;
}

int write_all(int fd, const void *data, size_t size, const char *name, struct error *err)
{
	for (size_t done = 0; done < size;) {
		ssize_t written =
			TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
		if (written < 0)
			return cannot_write(name, err);
		done += written;
	}
	return 0;
}
