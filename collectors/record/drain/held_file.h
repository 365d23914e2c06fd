/*
 * Keeps the bytes of one mapped ELF file within reach, without being in the traced job's way.
 *
 * An open file keeps its blocks after it is deleted, and keeps its file system from being
 * unmounted. That harms nobody while a process maps the file anyway. Afterwards the translator may
 * still have stacks to unwind through it, and the symbolizer will want it even later. So the
 * recorder exchanges the original for a copy, under the same descriptor number, at the first of
 * these moments:
 *
 *  - When it is opened, if the cache already has a copy.
 *  - When it is opened, if it may well be gone soon: it is newly made, or has just been run from a
 *    file system that could be unmounted. It is copied to memory on the spot, provided that it is
 *    small or has little room on its disk. So however far behind the recorder's other threads are,
 *    these originals cannot pile up.
 *  - When it is found to be deleted, since the kernel does not report that a library was unloaded.
 *  - When its last process has exited. A small file is copied to memory, and a large one to the
 *    cache. A file that no stack has passed through, or that is installed with the system, is just
 *    closed, and opened again if it is mapped again.
 *
 * A file in stacks is also stored in the cache whenever its path stops leading to it.
 */
#pragma once

#include "collectors/record/drain/file_copier.h"
#include "collectors/record/drain/mapping_report.h"
#include "collectors/record/drain/write_watch.h"
#include "collectors/record/handoff/code_file.h"

/* What all the held files share. */
struct file_holder {
	struct file_copier *copier;
	struct write_watches watches;
	int placeholder_fd;   /* This stands behind the number of a file that has been closed. */
	uint64_t memory_size; /* This is the size of all copies in memory. */
	size_t descriptors;
	/* Nobody can unmount these file systems, because the recorder itself lives on them. */
	dev_t busy_devices[3];
	/* The last failure to store a file that the symbolizer will miss, or an empty message. */
	struct error failure;
};

void file_holder_init(struct file_holder *holder);
void file_holder_deinit(struct file_holder *holder);

/* What is behind the descriptor. */
enum held_content {
	HELD_NOTHING,
	HELD_ORIGINAL,
	HELD_IN_MEMORY,
	HELD_IN_CACHE,
};

/* One that has only `code` filled in, with a descriptor of -1, stands for an unreadable file. */
struct held_file {
	struct code_file code;
	struct file_holder *holder;
	enum held_content content;

	struct stat original;
	uint64_t generation;
	int watch;        /* This is on the original, and is made when that is exchanged. */
	bool installed;   /* It came with the system, and is not expected to go away. */
	bool seen_mapped; /* It was mapped during the recording, and not before. */

	bool stored;          /* The cache has it. */
	struct copy_job *job; /* This is storing it, or has failed to. */
	uint64_t opened_ns, checked_ns;
	uint64_t orphaned_ns; /* This is when its last process was found to have exited, or 0. */
};

/* Takes `fd` over. That is the original, just opened for `mapping`, and `status` describes it. */
void held_file_open(struct held_file *held, struct file_holder *holder, int fd,
		    const struct stat *status, const struct mapping_report *mapping);

/*
 * These three decide whether a new mapping of the same path and inode number is of the same bytes.
 *
 * The first is cheap, and is right for most mappings. When it fails, the caller tries to open the
 * mapped file. If that works it asks the second, which takes `fd` over if it returns true. If the
 * mapped file has gone it asks the third.
 */
bool held_file_is_current(struct held_file *held, const struct mapping_report *mapping);
bool held_file_reopen(struct held_file *held, int fd, const struct stat *status,
		      const struct mapping_report *mapping);
bool held_file_outlived(struct held_file *held, const struct mapping_report *mapping);

/* Does whatever is due. Returns true if the original may be in the way, and this is urgent. */
bool held_file_review(struct held_file *held, uint64_t now_ns);

/*
 * Closes a file that nothing maps. If the symbolizer needs a copy, this starts one and returns
 * false, and must be called again later. `store_anyway` makes that copy even if the path still
 * works.
 */
bool held_file_close(struct held_file *held, bool store_anyway);
