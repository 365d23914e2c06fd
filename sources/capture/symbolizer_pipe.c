#include "sources/capture/symbolizer_pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/later_note.h"
#include "base/output.h"
#include "base/program.h"
#include "sources/capture/replay.h"

enum {
	CHUNK_SIZE = 1 << 20
};

/* Whether the symbolizer can open the input by its name, and so use that name in its messages. */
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

/* Copies the input to a temporary file with no name, because the symbolizer reads it twice. */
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

/* `spooled` is a descriptor of the capture, or -1 if the symbolizer is to open `path`. */
static pid_t start_symbolizer(const char *path, int spooled, int output, int notes,
			      const struct load_options *options, struct error *err)
{
	AUTO_FREE char *program = program_sibling("symbolize", err);
	if (!program)
		return -1;
	const char *arguments[8] = { program, "-o", "-" };
	size_t count = 3;
	if (options->no_inline)
		arguments[count++] = "--no-inline";
	AUTO_FREE char *notes_option = xasprintf("--names-note-to=%d", notes);
	if (notes >= 0)
		arguments[count++] = notes_option;
	arguments[count++] = "--";
	arguments[count] = spooled < 0 ? path : "-";

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	if (spooled >= 0)
		posix_spawn_file_actions_adddup2(&actions, spooled, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	pid_t pid;
	int failure = posix_spawn(&pid, program, &actions, NULL, (char **)arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	errno = failure;
	return failure ? error_errno(err, "cannot run %s", program) : pid;
}

/* Waits for the symbolizer. If it failed, its failure is the error, and not that of the reading. */
static int finish_symbolizer(pid_t pid, int read_status, const char *name, struct error *err)
{
	int status = 0;
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	if (!status || (read_status < 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE))
		return read_status;
	if (WIFSIGNALED(status))
		return error_set(err, "%s: the symbolizer died: %s", name,
				 strsignal(WTERMSIG(status)));
	return error_set(err, "%s: could not be given names", name);
}

int symbolizer_pipe_read(struct input *input, const struct load_options *options,
			 struct events *events, struct error *err)
{
	AUTO_CLOSE int spooled = -1;
	if (!has_path(input) && (spooled = spool(input, err)) < 0)
		return -1;
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe");
	AUTO_CLOSE int notes = options->explains ? later_note_open() : -1;
	pid_t pid = start_symbolizer(input_name(input), spooled, ends[1], notes, options, err);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return -1;
	}
	struct input *named = input_open_fd(ends[0], input_name(input), err);
	int status = named ? capture_replay(named, options, events, err) : -1;
	/*
	 * The reading stops at damage. The rest is drained, or the symbolizer would die of SIGPIPE.
	 */
	char rest[4096];
	while (status == 0 && input_read(named, rest, sizeof(rest), err) > 0)
		continue;
	input_close(named);
	status = finish_symbolizer(pid, status, input_name(input), err);
	AUTO_FREE char *note = later_note_read(notes);
	if (note)
		events_note(events, "%s", note);
	return status;
}
