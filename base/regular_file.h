/* Opening and reading paths that someone else controls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/clock.h"

/* File times come from a coarse clock, which lags by up to a tick. */
#define FILE_TIME_SLACK_NS (20 * NS_PER_MS)

/*
 * Opens `path` for reading if it is a regular file: a FIFO or a device is not even opened. `flags`
 * may be O_NOFOLLOW. Returns -1 with errno set, to EINVAL for another kind of file.
 */
int regular_file_open(int dir_fd, const char *path, int flags);

/* Reads exactly `size` bytes, or returns false. */
bool regular_file_read(int fd, void *data, size_t size, uint64_t offset);

static inline uint64_t regular_file_mtime_ns(const struct stat *status)
{
	return (uint64_t)status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec;
}
