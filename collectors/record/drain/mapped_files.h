/*
 * The table of the files that traced processes run code from. It belongs to the drain.
 *
 * Each file is opened as soon as its mapping is reported, since the process may be gone a moment
 * later. drain/held_file.h says how long it then stays open. A file leaves the table when nothing
 * has mapped it for a while, or sooner if memory or descriptors are running short.
 */
#pragma once

#include "base/error.h"
#include "collectors/record/drain/jit_file.h"
#include "collectors/record/drain/mapping_report.h"

struct mapped_files;

/* What has cost the recording stacks or names, and what the user can do something about. */
struct mapped_files_troubles {
	uint64_t unopened;         /* This many files were skipped for lack of descriptors. */
	struct error copy_failure; /* The message is empty if every needed copy was made. */
};

struct mapped_files *mapped_files_create(void);
/* Waits for the copies that the symbolizer will need. Nothing may map a file any more. */
void mapped_files_destroy(struct mapped_files *files, struct mapped_files_troubles *troubles);

/* The number of files that have been added so far. */
uint64_t mapped_files_count(const struct mapped_files *files);

/* Never returns NULL. A file that cannot be opened has the kind CAPTURE_FILE_UNREAD. */
struct code_file *mapped_files_find(struct mapped_files *files,
				    const struct mapping_report *mapping);

/* The result stays in the table for as long as its count of mappings is not 0. */
struct jit_file *mapped_files_add_jit(struct mapped_files *files, uint32_t pid, uint32_t inner_pid);
void mapped_files_add_jitdump(struct mapped_files *files, struct jit_file *jit,
			      const struct mapping_report *mapping);

/*
 * Lets go of what is no longer needed. Call it after each round of events. It returns true if a
 * file may be in the traced job's way, so that the next round should come soon.
 */
bool mapped_files_review(struct mapped_files *files, uint64_t now_ns);
/* Call this a few times a second, to find the perf maps that have appeared. */
void mapped_files_tick(struct mapped_files *files);
