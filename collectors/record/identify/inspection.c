#include "collectors/record/identify/inspection.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process_stat.h"
#include "base/slice.h"
#include "base/text.h"
#include "collectors/record/identify/command_line.h"
#include "elf/mappings.h"

enum {
	TITLE_READ_SIZE = 512,
	WHOLE_READ_SIZE = 32 << 10,
	MOST_FILES = 16,
};

void inspection_request_deinit(struct inspection_request *request)
{
	buf_deinit(&request->program);
	buf_deinit(&request->command_line);
}

void inspection_deinit(struct inspection *inspection)
{
	buf_deinit(&inspection->title);
	buf_deinit(&inspection->program);
	buf_deinit(&inspection->cgroup);
	buf_deinit(&inspection->arguments);
}

static int open_process(uint32_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u", pid);
	return open(path, O_PATH | O_CLOEXEC);
}

static void read_start(int process, const char *name, size_t size, struct buf *text)
{
	AUTO_CLOSE int fd = openat(process, name, O_RDONLY | O_CLOEXEC);
	ssize_t count = fd < 0 ? 0 : read(fd, buf_reserve(text, size), size);
	text->size += count > 0 ? count : 0;
}

static void read_program(int process, struct buf *program)
{
	char path[PATH_MAX] = "";
	if (readlinkat(process, "exe", path, sizeof(path) - 1) <= 0)
		return;
	struct slice name = slice_of(basename(path));
	slice_take_last(&name, MAPPING_DELETED_SUFFIX);
	buf_add(program, name.start, slice_size(name));
}

/*
 * One file may be several programs, by links. A title that begins with the kernel's name for the
 * process tells which.
 */
static void prefer_called_name(int process, struct inspection *found)
{
	CLEANUP(buf_deinit) struct buf name = { 0 };
	read_start(process, "comm", TITLE_READ_SIZE, &name);
	const char *title = buf_string(&found->title);
	size_t size = strcspn(title, " :");
	const char *slash = memrchr(title, '/', size), *word = slash ? slash + 1 : title;
	size -= word - title;
	if (!name.size || name.size != size + 1 || memcmp(name.data, word, size) != 0)
		return;
	found->program.size = 0;
	buf_add(&found->program, word, size);
}

/* Takes the path in the unified hierarchy or, if that is the root, the longest in any other. */
static void read_cgroup(int process, struct buf *cgroup)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	read_start(process, "cgroup", WHOLE_READ_SIZE, &text);
	buf_string(&text);
	const char *best = "/";
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		const char *path = strstr(line, ":/");
		if (path && path[2] &&
		    (text_starts_with(line, "0::") || strlen(path + 1) > strlen(best)))
			best = path + 1;
	}
	buf_add_string(cgroup, text.size ? best : "");
}

/* The folders against which a process's arguments are resolved. Each is -1 if it is not at hand. */
struct folders {
	int root, working;
};

static void folders_close(struct folders *folders)
{
	close_fd(&folders->root);
	close_fd(&folders->working);
}

/*
 * A process that has ended, or moved on, mostly began in its parent's folder or in the recorder's.
 */
static struct folders open_folders(const struct inspection_request *request)
{
	const uint32_t pids[] = { request->record.pid, request->parent_pid, getpid() };
	for (size_t i = 0; i < (request->folder_inode ? ARRAY_SIZE(pids) : 1); i++) {
		AUTO_CLOSE int process = open_process(pids[i]);
		struct folders folders = { openat(process, "root", O_PATH | O_CLOEXEC),
					   openat(process, "cwd", O_PATH | O_CLOEXEC) };
		struct statx status;
		if (!request->folder_inode ||
		    (!statx(folders.working, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO,
			    &status) &&
		     status.stx_ino == request->folder_inode))
			return folders;
		folders_close(&folders);
	}
	AUTO_CLOSE int process = open_process(request->record.pid);
	return (struct folders){ openat(process, "root", O_PATH | O_CLOEXEC), -1 };
}

static void choose_arguments(struct inspection *found, const struct inspection_request *request,
			     struct command_line line, bool keep_all)
{
	CLEANUP(folders_close) struct folders folders = open_folders(request);
	size_t position = 0, kept = 0;
	command_line_next(line, &position);
	for (const char *word; kept < (keep_all ? CAPTURE_MAX_ARGUMENTS : MOST_FILES) &&
			       (word = command_line_next(line, &position));) {
		/* A title leaves the rest of the old command line as NULs. */
		if (!*word && (found->has_title || !keep_all))
			continue;
		enum file_test test =
			keep_all ? FILE_TEST_YES
				 : command_line_names_file(word, folders.root, folders.working);
		found->may_lack_files |= test == FILE_TEST_NOT_YET;
		if (test == FILE_TEST_YES) {
			buf_add(&found->arguments, word, strlen(word) + 1);
			kept++;
		}
	}
	if (keep_all)
		found->record.flags |= CAPTURE_ALL_ARGUMENTS;
}

struct inspection inspection_make(struct inspection_request *request, enum argument_policy policy,
				  bool whole)
{
	struct inspection found = { .record = request->record,
				    .is_parent = request->is_parent,
				    .is_whole = whole };
	AUTO_CLOSE int process = open_process(request->record.pid);
	CLEANUP(buf_deinit) struct buf present = { 0 };
	CLEANUP(buf_deinit) struct buf program = { 0 };
	if (policy != ARGUMENTS_NONE)
		read_start(process, "cmdline", whole ? WHOLE_READ_SIZE : TITLE_READ_SIZE, &present);
	found.time_ns = monotonic_ns();
	if (whole) {
		read_program(process, &program);
		read_cgroup(process, &found.cgroup);
	}

	/* What has been read is another program's if the process has run one since the request. */
	struct process_stat stat = { 0 };
	found.has_ended = !process_stat_read(process, &stat) ||
			  (request->start_stack && stat.start_stack &&
			   stat.start_stack != request->start_stack) ||
			  (policy != ARGUMENTS_NONE && !present.size);
	if (found.has_ended) {
		present.size = program.size = 0;
	} else {
		request->start_stack = stat.start_stack;
		found.parent_pid = stat.parent_pid;
	}
	if (!request->program.size)
		buf_add(&request->program, program.data, program.size);

	struct command_line now = { present.data, present.size };
	found.has_title = command_line_title(now, buf_string(&request->program),
					     policy == ARGUMENTS_ALL, &found.title);
	if (!whole)
		return found;
	struct command_line line =
		request->command_line.size &&
				(found.has_title || present.size <= request->command_line.size)
			? (struct command_line){ request->command_line.data,
						 request->command_line.size }
			: now;
	buf_add_string(&found.program, command_line_program(line, buf_string(&request->program)));
	if (found.has_title)
		prefer_called_name(process, &found);
	choose_arguments(&found, request, line, policy == ARGUMENTS_ALL);
	return found;
}
