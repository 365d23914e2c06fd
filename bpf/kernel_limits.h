/* The kernel's types for the limits of cgroups, in the manner of bpf/kernel.h. */
#pragma once

#include "bpf/kernel_locks.h"

enum cgroup_subsys_id {
	io_cgrp_id
};

enum {
	THROTTLE_HAS_WAITING_IO = 1, /* THROTL_TG_PENDING */
	BLOCK_POLICIES = 6,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct hrtimer {
	__s64 _softexpires;
};

struct cfs_bandwidth {
	__s64 period;
	__u64 quota;
	struct hrtimer period_timer;
	struct list_head throttled_cfs_rq;
	int nr_throttled; /* how many periods have ended with the group throttled */
};

struct task_group {
	struct cgroup_subsys_state css;
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

struct cfs_rq {
	int throttle_count;
};

struct task_struct___grouped {
	struct task_group *sched_task_group;
	struct {
		struct cfs_rq *cfs_rq;
	} se;
	/*
	 * From 6.18 the kernel throttles each task on its way to user space, and not whole queues.
	 */
	bool throttled;
};

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct blkcg {
	struct cgroup_subsys_state css;
	struct hlist_head blkg_list;
};

struct request_queue {
	struct throtl_data *td;
};

/* One cgroup's state on one disk. */
struct blkcg_gq {
	struct request_queue *q;
	struct hlist_node blkcg_node;
	struct blkcg *blkcg;
	struct blkcg_gq *parent;
	struct blkg_policy_data *pd[BLOCK_POLICIES];
};

/* Before 6.10 its arrays are twice as long: each direction has a soft limit and then a hard one. */
struct throtl_grp {
	struct throtl_data *td;
	unsigned int flags;
	__u64 bps[2];
	unsigned int iops[2];
};

#pragma clang attribute pop
