/*
 * A file that traced processes run code from, as the drain and the translator share it.
 *
 * The drain owns it (see drain/mapped_files.h). The translator comes to it through the address
 * spaces that map it, and may keep pointing to it afterwards for as long as `held` is set.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "capture/records.h"

struct code_file {
	uint64_t serial;
	/* The translator fills in the build id, and then sets `described`. */
	struct capture_file description;
	int fd; /* of an ELF file, else -1 */

	/* For generated code, the files that name it. Each is -1 until it has been found. */
	atomic_int perf_map_fd, jitdump_fd;

	atomic_uint mappings; /* The number of mappings of it, in all address spaces. */
	atomic_bool held, described;
	struct code_module *use; /* Only the translator touches this. */
};
