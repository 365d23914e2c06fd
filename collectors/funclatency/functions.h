/* The functions that a pattern names, in the kernel or in one ELF file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "collectors/funclatency/code/sites.h"

struct alias {
	char *name;
	bool unique; /* no other kernel function has this name */
};

struct function {
	char *name;
	/* For a kernel function: */
	uint64_t address;          /* 0 if it is hidden */
	VEC(struct alias) aliases; /* BTF and ftrace each know it by only one of its names */
	/* For a user function: */
	site_list sites; /* by their offsets in the file */
	bool by_exits;   /* else each site is a start, and gets a return probe too */
};

struct functions {
	VEC(struct function) list; /* each function once, whatever aliases it has */
	/* For user functions: */
	char *path;
	int fd;
	bool stripped;  /* only the functions that the file exports have names */
	bool may_throw; /* some have C++ or Rust names */
	bool has_ifunc;
	/* Why the first match that cannot be timed was left out, or NULL; and how many were. */
	char *left_out;
	size_t left_out_count;
};

#define FUNCTIONS_INIT ((struct functions){ .fd = -1 })

/* `reason` continues a sentence that starts with the name. */
void functions_leave_out(struct functions *functions, const char *name, const char *reason);
void functions_deinit(struct functions *functions);
