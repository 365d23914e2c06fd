/*
 * Which threads a tool traces. bpf/target.bpf.h is the kernel side. Include this before a skeleton.
 *
 *	target_open(&target, &options, command_pid, err);
 *	skeleton->rodata->target_config = target.config;
 *	... load ...
 *	target_mark(&target, skeleton->maps.target_ids, err);
 *	... attach ...
 *	target_mark(&target, skeleton->maps.target_ids, err);
 *
 * The second call finds descendants that were born while the fork hook was not yet attached. A tool
 * that caches verdicts asks again after it. Ids are those of the tool's own pid namespace.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "bpf/target.h"

struct bpf_map;

typedef VEC(pid_t) id_list;

/* All zeroes selects every thread; each field that is set narrows that. */
struct target_options {
	id_list pids, tids;
	const char *cgroup; /* v2, with its descendants; a path, or a name under /sys/fs/cgroup */
	bool follows_new_cgroup; /* that takes its place, as when a service is restarted */
	bool user_threads_only, kernel_threads_only;
	bool children; /* of `pids`, present and future. A command's are always selected. */
};

/* Appends the ids of "12,34". Returns false unless all are positive numbers that an id can be. */
bool target_parse_ids(const char *text, id_list *ids);
void target_options_deinit(struct target_options *options);

/* Owns nothing; `options` must outlive it. */
struct target {
	struct target_config config;
	const struct target_options *options;
	pid_t command;
	bool marked;
};

/* `command` is command_pid(), or 0. Fails if an id or the cgroup does not exist. */
int target_open(struct target *target, const struct target_options *options, pid_t command,
		struct error *err);
int target_mark(struct target *target, const struct bpf_map *target_ids, struct error *err);

/* Whether the target was chosen by id and all of it has exited. Cheap enough to poll. */
bool target_has_ended(const struct target *target, const struct bpf_map *target_ids);
