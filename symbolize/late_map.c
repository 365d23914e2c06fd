#include "symbolize/late_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/regular_file.h"
#include "base/text.h"

/* How long after the recording a process that has since exited may have written its map. */
#define GRACE_NS (600 * NS_PER_S)

enum {
	START_TIME_FIELD = 22,
};

/* When the process started, by the wall clock. */
static bool process_start(int process, uint64_t *realtime_ns)
{
	AUTO_CLOSE int fd = openat(process, "stat", O_RDONLY | O_CLOEXEC);
	char text[1024] = "";
	const char *field =
		fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;
	for (int number = 2; field && number < START_TIME_FIELD; number++)
		field = strchr(field + 1, ' ');
	if (!field)
		return false;
	uint64_t since_boot_ns = strtoull(field, NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
	*realtime_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) + since_boot_ns;
	return true;
}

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
	uint64_t started_ns;
	struct stat owner, status;
	if (!process_start(process, &started_ns) || started_ns > end_realtime_ns ||
	    fstat(process, &owner) != 0)
		return -1;
	AUTO_CLOSE int root = openat(process, "root", O_PATH | O_CLOEXEC);
	int fd = open_if_written(root, path + 1, started_ns, UINT64_MAX, &status);
	if (fd >= 0 && status.st_uid != owner.st_uid && status.st_uid != 0)
		close_fd(&fd);
	return fd;
}

static int open_on_this_machine(const struct capture_file *file, const struct recording *recording)
{
	struct utsname machine;
	if (uname(&machine) != 0 || strcmp(machine.nodename, recording->host) != 0)
		return -1;
	uint64_t end_ns = recording->start_realtime_ns + recording->last_ns - recording->start_ns;
	AUTO_FREE char *process_path = xasprintf("/proc/%u", file->pid);
	AUTO_CLOSE int process = open(process_path, O_PATH | O_CLOEXEC);
	if (process >= 0)
		return open_of_running(process, file->path, end_ns);
	/* Under another id it ran in a container, whose /tmp was not this one. */
	AUTO_FREE char *own_path = xasprintf("/tmp/perf-%u.map", file->pid);
	struct stat status;
	if (strcmp(file->path, own_path) != 0)
		return -1;
	return open_if_written(AT_FDCWD, own_path, recording->start_realtime_ns, end_ns + GRACE_NS,
			       &status);
}

struct jit_map *late_map_read(const struct capture_file *file, const struct recording *recording,
			      const char *sysroot)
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
