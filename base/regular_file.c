#include "base/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"

static bool is_regular(int fd)
{
	struct stat status;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		return true;
	errno = EINVAL;
	return false;
}

int regular_file_open(int dir_fd, const char *path, int flags)
{
	AUTO_CLOSE int handle = openat(dir_fd, path, O_PATH | O_CLOEXEC | flags);
	if (handle < 0 || !is_regular(handle))
		return -1;

	/* O_NONBLOCK, as a lease on a regular file makes open() wait too. */
	const int read_flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	char link[40];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	int fd = open(link, read_flags);
	if (fd < 0 && errno == ENOENT) /* there is no /proc */
		fd = openat(dir_fd, path, read_flags | flags);
	if (fd >= 0 && !is_regular(fd))
		close_fd(&fd);
	return fd;
}

bool regular_file_read(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
		if (count > 0)
			done += count;
		else if (count == 0 || errno != EINTR)
			return false;
	}
	return true;
}
