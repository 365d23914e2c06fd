/*
 * A file that traced processes run code from, as the drain and the translator share it.
 *
 * The drain owns it (see drain/mapped_files.h). The translator comes to it through the address
 * spaces that map it, and may keep pointing to it afterwards for as long as `has_module` is set.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "capture/records.h"
#include "runtimes/interpreter.h"

struct code_file {
	uint64_t serial;
	struct capture_file description;

	/*
	 * Reads an ELF file's bytes for as long as `mappings` is not 0. The number stays the same,
	 * but the drain may put a copy of the file behind it at any moment, and sets `is_copy`
	 * first. Whoever duplicated or mapped this descriptor would keep the original from being
	 * deleted.
	 */
	int fd;
	atomic_bool is_copy;

	/* The drain sets these before the translator first comes to the file. */
	bool is_examined;
	struct interpreter_file interpreter;

	/* For generated code, the files that name it. Each is -1 until it has been found. */
	atomic_int perf_map_fd, jitdump_fd;
	/*
	 * If a virtual machine has generated it, this reads the process's memory, and `interpreter`
	 * has been set before. Otherwise it is -1.
	 */
	atomic_int memory_fd;

	/* This counts mappings in all address spaces, even those that are still in the channel. */
	atomic_uint mappings;
	/* This counts only those of processes that are still running. It belongs to the drain. */
	unsigned live_mappings;

	/* The translator sets these. A file is `in_stacks` once it has had a frame. */
	atomic_bool has_module, in_stacks;
	struct code_module *module;
};
