#include "sources/converter.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/output.h"

enum {
	CHUNK_SIZE = 1 << 20
};

/* Whether the program can open the input by its name, and so use that name in its messages. */
static bool has_path(const struct input *input)
{
	uint64_t offset, size;
	struct stat opened, named;
	int fd = input_plain_file(input, &offset, &size);
	return fd > STDIN_FILENO && offset == 0 && fstat(fd, &opened) == 0 &&
	       strncmp(input_name(input), "/dev/", 5) != 0 &&
	       strncmp(input_name(input), "/proc/", 6) != 0 &&
	       stat(input_name(input), &named) == 0 && opened.st_dev == named.st_dev &&
	       opened.st_ino == named.st_ino;
}

static int copy_input(struct input *input, int fd, const char *name, struct error *err)
{
	AUTO_FREE char *chunk = xmalloc(CHUNK_SIZE);
	ssize_t size;
	while ((size = input_read(input, chunk, CHUNK_SIZE, err)) > 0)
		if (write_all(fd, chunk, size, name, err) < 0)
			return -1;
	if (size < 0)
		return -1;
	return lseek(fd, 0, SEEK_SET) < 0 ? error_errno(err, "%s", name) : 0;
}

/* Copies the input to a temporary file with no name, because the program may seek in it. */
static int spool(struct input *input, struct error *err)
{
	const char *folder = getenv("TMPDIR");
	if (!folder || !*folder)
		folder = "/tmp";
	AUTO_FREE char *path = xasprintf("%s/wakechain-XXXXXX", folder);
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "cannot keep a copy of %s in %s (TMPDIR picks the folder)",
				   input_name(input), folder);
	unlink(path);
	if (copy_input(input, fd, path, err) < 0)
		close_fd(&fd);
	return fd;
}

/* `spooled` is a descriptor of the input, or -1 if the program is to open it. */
static pid_t start(const struct converter *converter, int spooled, int output, struct error *err)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	if (spooled >= 0)
		posix_spawn_file_actions_adddup2(&actions, spooled, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	pid_t pid;
	const char *program = converter->arguments[0];
	int failure =
		posix_spawnp(&pid, program, &actions, NULL, (char **)converter->arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (failure)
		error_format(err, "cannot run %s: %s", program, strerror(failure));
	errno = failure;
	return failure ? -1 : pid;
}

/* Waits for the program. If it failed, its failure is the error, and not that of the reading. */
static int finish(const struct converter *converter, pid_t pid, int read_status, const char *name,
		  struct error *err)
{
	int status = 0;
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	if (!status || (read_status < 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE))
		return read_status;
	if (WIFSIGNALED(status))
		return error_set(err, "%s: %s died: %s", name, converter->name,
				 strsignal(WTERMSIG(status)));
	return error_set(err, "%s: %s", name, converter->failure);
}

int converter_run(const struct converter *converter, struct input *input, struct error *err)
{
	AUTO_CLOSE int spooled = -1;
	int ends[2];
	if ((!has_path(input) && (spooled = spool(input, err)) < 0) ||
	    (pipe2(ends, O_CLOEXEC) < 0 && error_errno(err, "cannot make a pipe"))) {
		errno = 0;
		return -1;
	}
	converter->arguments[converter->path_index] =
		spooled < 0 ? input_name(input) : converter->stdin_path;
	pid_t pid = start(converter, spooled, ends[1], err);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return -1;
	}
	struct input *output = input_open_fd(ends[0], input_name(input), err);
	int status = output ? converter->read(converter->context, output, err) : -1;
	/* The reading may stop at damage. The rest is drained, or the program would die of SIGPIPE.
	 */
	char rest[4096];
	while (status >= 0 && input_read(output, rest, sizeof(rest), err) > 0)
		continue;
	input_close(output);
	return finish(converter, pid, status, input_name(input), err);
}
