/*
 * The files that traced processes run code from. Each is opened as soon as it is mapped, and only
 * if it is provably the file that was mapped, since its process may be gone a moment later.
 *
 * The table belongs to the thread that drains the rings. The thread that unwinds sees a file
 * through the address spaces that map it, and may go on holding it by setting `held`.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "capture/records.h"

/* A new executable mapping, as the kernel tells of it. */
struct mapping_report {
	uint32_t pid;
	uint64_t start, end, offset;
	dev_t device;
	uint64_t inode, generation; /* 0 if unknown */
	uint64_t time_ns;           /* 0 if it is mapped right now */
	const char *path;
};

struct code_file {
	uint64_t serial;
	/* The build id is the unwinding thread's to fill in, before it sets `described`. */
	struct capture_file description;
	int fd; /* of an ELF file, else -1 */

	/* For JIT code, where its names are; -1 until found. */
	atomic_int perf_map_fd, jitdump_fd;

	atomic_uint mappings;
	atomic_bool held, described;
	struct code_use *use; /* the unwinding thread's */
};

struct files;

struct files *files_create(void);
/* Finishes keeping copies, and fails if one could not be made. Nothing may map a file any more. */
int files_destroy(struct files *files, struct error *err);

/* How many files there have been. */
uint64_t files_count(const struct files *files);

/* Whether a mapping is of code that no ELF file describes. */
bool files_is_anonymous(const struct mapping_report *mapping);
/* Never NULL: a file that cannot be had is CAPTURE_FILE_UNREAD. */
struct code_file *files_find(struct files *files, const struct mapping_report *mapping);

/* Stands for all anonymous code of one process. `inner_pid` is its id in its own namespace. */
struct code_file *files_add_jit(struct files *files, uint32_t pid, uint32_t inner_pid);
/* Runtimes map their jitdump file to say where it is. Returns whether this mapping was that. */
bool files_is_jitdump(const struct mapping_report *mapping);
void files_add_jitdump(struct files *files, struct code_file *jit,
		       const struct mapping_report *mapping);
/* Looks for the perf map of JIT code, if that has not been found yet. */
void files_find_perf_map(struct code_file *jit);

/*
 * Call this often. It finds perf maps, keeps copies of the files in stacks that a later symbolize
 * could not reach, and closes files that have long been out of use.
 */
void files_sweep(struct files *files, uint64_t now_ns);
