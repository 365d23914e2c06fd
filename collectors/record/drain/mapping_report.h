/* What the kernel says about one executable mapping, in a perf event or in /proc/PID/maps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct mapping_report {
	uint32_t pid, parent_pid; /* The parent is 0 if it is not known. */
	uint64_t start, end, offset;
	dev_t device;
	uint64_t inode, generation; /* Each is 0 if it is not known. */
	uint64_t time_ns;           /* When it was mapped, or 0 if it was read from /proc. */
	const char *path;
};

bool mapping_report_is_vdso(const struct mapping_report *mapping);
/* Whether the mapping holds generated code, which no ELF file describes. */
bool mapping_report_is_anonymous(const struct mapping_report *mapping);
/* Whether this is a jitdump file, which a runtime maps only to tell profilers where it is. */
bool mapping_report_is_jitdump(const struct mapping_report *mapping);

/* Whether the file with this status has been written to since the mapping was made. */
bool mapping_report_is_outdated(const struct mapping_report *mapping, const struct stat *status);
