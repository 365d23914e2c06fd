#include "symbolize/late_perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/process_stat.h"
#include "base/regular_file.h"
#include "base/text.h"

/* How long after the recording a process that has since exited may have written its map. */
#define GRACE_NS (600 * NS_PER_S)

static int open_if_written(int root, const char *path, uint64_t from_ns, uint64_t to_ns,
			   struct stat *status)
{
	int fd = regular_file_open(root, path, O_NOFOLLOW);
	if (fd >= 0 && (fstat(fd, status) != 0 ||
			regular_file_mtime_ns(status) + FILE_TIME_SLACK_NS < from_ns ||
			regular_file_mtime_ns(status) > to_ns))
		close_fd(&fd);
	return fd;
}

/* The process must be older than the recording's end, and the map younger than the process. */
static int open_of_running(int process, const char *path, uint64_t end_realtime_ns)
{
	struct process_stat facts;
	struct stat owner, status;
	if (!process_stat_read(process, &facts) || facts.start_realtime_ns > end_realtime_ns ||
	    fstat(process, &owner) != 0)
		return -1;
	AUTO_CLOSE int root = openat(process, "root", O_PATH | O_CLOEXEC);
	int fd = open_if_written(root, path + 1, facts.start_realtime_ns, UINT64_MAX, &status);
	if (fd >= 0 && status.st_uid != owner.st_uid && status.st_uid != 0)
		close_fd(&fd);
	return fd;
}

static int open_on_this_machine(const struct capture_file *file,
				const struct recording_facts *recording)
{
	struct utsname machine;
	if (uname(&machine) != 0 || strcmp(machine.nodename, recording->host) != 0)
		return -1;
	uint64_t end_ns = recording->start_realtime_ns + recording->last_ns - recording->start_ns;
	AUTO_FREE char *process_path = xasprintf("/proc/%u", file->pid);
	AUTO_CLOSE int process = open(process_path, O_PATH | O_CLOEXEC);
	if (process >= 0)
		return open_of_running(process, file->path, end_ns);
	/* If its map bears another id, it ran in a container, whose /tmp was not this one. */
	AUTO_FREE char *own_path = xasprintf("/tmp/perf-%u.map", file->pid);
	struct stat status;
	if (strcmp(file->path, own_path) != 0)
		return -1;
	return open_if_written(AT_FDCWD, own_path, recording->start_realtime_ns, end_ns + GRACE_NS,
			       &status);
}

struct jit_map *late_perf_map_read(const struct capture_file *file,
				   const struct recording_facts *recording, const char *sysroot)
{
	if (!text_starts_with(file->path, "/tmp/perf-") || !text_ends_with(file->path, ".map") ||
	    basename(file->path) != file->path + strlen("/tmp/"))
		return NULL;
	AUTO_FREE char *given = sysroot ? xasprintf("%s%s", sysroot, file->path) : NULL;
	AUTO_CLOSE int fd = given ? regular_file_open(AT_FDCWD, given, 0) : -1;
	if (fd < 0)
		fd = open_on_this_machine(file, recording);
	if (fd < 0)
		return NULL;
	struct jit_map *map = jit_map_create();
	jit_map_read_last(map, fd, UINT64_MAX);
	return map;
}
