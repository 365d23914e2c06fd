/* A draft is a window as a capture with names, in memory. It may become a save. */
#pragma once

#include "collectors/watch/window.h"
#include "trace/stall.h"

struct draft {
	int fd; /* -1 in an empty one */
	uint64_t start_ns, end_ns;
	stall_vec stalls;
};

/* Cuts the window, and has it named and checked for stalls. Deinit follows a failure too. */
int draft_init(struct draft *draft, const struct window *window, struct stall_limits limits,
	       struct error *err);
/* Leaves an empty one. */
void draft_deinit(struct draft *draft);

/* Appends what `explain` prints of it, as if it were at `path`. NULL ends the options. */
int draft_explain(const struct draft *draft, const char *path, const char *const *options,
		  struct buf *out, struct error *err);
