/* The functions that a pattern names, in the kernel or in one ELF file. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"
#include "collectors/funclatency/pattern.h"
#include "symbolize/kallsyms.h"

struct alias {
	char *name;
	bool unique; /* no other kernel function has this name */
};

struct function {
	char *name;
	uint64_t address; /* in the kernel, where 0 means hidden; or an offset in the file */
	/* All names of a kernel function: BTF and ftrace each know it by only one. */
	VEC(struct alias) aliases;
};

struct functions {
	VEC(struct function) list; /* each function once, whatever aliases it has */
	/* For user functions: */
	char *path;
	int fd;
	bool may_throw; /* some have C++ or Rust names */
	/* Why the first match that cannot be timed was left out, or NULL; and how many were. */
	char *left_out;
	size_t left_out_count;
};

#define FUNCTIONS_INIT ((struct functions){ .fd = -1 })

/* Matching nothing is no failure. */
int functions_find_in_kernel(struct functions *functions, const struct pattern *pattern,
			     struct error *err);
void functions_find_in_kallsyms(struct functions *functions, const struct pattern *pattern,
				const struct kallsyms *kallsyms);
/* `pid`, or else `command`, tells which file is meant; they may be 0 and NULL. */
int functions_find_in_file(struct functions *functions, const struct pattern *pattern, pid_t pid,
			   const char *command, struct error *err);
void functions_deinit(struct functions *functions);

/* For the finders above. */
void functions_leave_out(struct functions *functions, const char *name, const char *reason);
