/*
 * Decides whether user functions may get return probes, and in which processes.
 *
 * A return probe replaces the return address on the stack, and an unwinder that meets the new one
 * ends the program. So these probes are only for calm targets (hazards.h), and must be kept out of
 * all other processes. The kernel replaces the address in every process that hits the breakpoint,
 * whatever the BPF program then does, with two exceptions:
 *
 * - A plain uprobe that was opened for another process steps aside. That spares a forked child,
 *   which inherits the breakpoint. From Linux 6.13 it also spares a process that has the breakpoint
 *   from another tracer. uprobe.multi does neither.
 * - From Linux 6.13 the program of a session says for each call whether it wants the return.
 */
#pragma once

#include "collectors/common/target.h"

struct return_request {
	const struct target_options *target;
	const char *command; /* its program; or NULL */
	pid_t command_pid;
	bool has_sessions; /* the kernel */
	bool unsafe;       /* --unsafe-returns */
};

enum return_use {
	RETURNS_NEVER,
	RETURNS_IF_NEEDED, /* for a function whose exits cannot be probed */
	RETURNS_FIRST,
};

struct return_policy {
	enum return_use use;
	char *objection; /* with RETURNS_NEVER, the reason and the way out */
	bool risky;      /* only --unsafe-returns allows them */

	id_list return_pids;    /* the processes that get return probes; none means all */
	bool lists_all_targets; /* so that no other process needs any probe */
	bool by_session;
	bool targets_spread;  /* they have HAZARD_SPREADS */
	bool misses_children; /* of the command */
	bool file_is_calm;    /* it is a calm program, and so is any other process that runs it */
};

/* `fd` is the file to be probed. */
void return_policy_init(struct return_policy *policy, const struct return_request *request, int fd,
			const char *path);
/* Also for one of all zeroes. */
void return_policy_deinit(struct return_policy *policy);
