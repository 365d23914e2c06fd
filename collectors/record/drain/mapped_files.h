/*
 * The files that traced processes run code from. Each is opened as soon as it is mapped, and only
 * if it is provably the file that was mapped, since its process may be gone a moment later.
 *
 * The table belongs to the thread that drains the rings. The thread that unwinds sees a file
 * through the address spaces that map it, and may go on holding it by setting `held`.
 */
#pragma once

#include "base/error.h"
#include "collectors/record/drain/mapping_report.h"
#include "collectors/record/handoff/code_file.h"

struct mapped_files;

struct mapped_files *mapped_files_create(void);
/* Finishes keeping copies, and fails if one could not be made. Nothing may map a file any more. */
int mapped_files_destroy(struct mapped_files *files, struct error *err);

/* How many files there have been. */
uint64_t mapped_files_count(const struct mapped_files *files);

/* Never NULL: a file that cannot be had is CAPTURE_FILE_UNREAD. */
struct code_file *mapped_files_find(struct mapped_files *files,
				    const struct mapping_report *mapping);

/* Stands for all anonymous code of one process. `inner_pid` is its id in its own namespace. */
struct code_file *mapped_files_add_jit(struct mapped_files *files, uint32_t pid,
				       uint32_t inner_pid);
void mapped_files_add_jitdump(struct mapped_files *files, struct code_file *jit,
			      const struct mapping_report *mapping);
/* Looks for the perf map of JIT code, if that has not been found yet. */
void mapped_files_find_perf_map(struct code_file *jit);

/*
 * Call this often. It finds perf maps, keeps copies of the files in stacks that a later symbolize
 * could not reach, and closes files that have long been out of use.
 */
void mapped_files_sweep(struct mapped_files *files, uint64_t now_ns);
