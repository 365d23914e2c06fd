/* What the target filter's two sides share: collectors/common/target.h and bpf/target.bpf.h. */
#pragma once

#include "bpf/types.h"

#define TARGET_INITIAL_PID_NAMESPACE 0xeffffffcU
#define TARGET_MAX_IDS (1 << 17)

/* A key of the map target_ids is a process id, or a thread id with this bit. */
#define TARGET_THREAD_KEY (1U << 31)

/* Its value is one of these, or for a child that BPF has added, that child's target_tag_of(). */
enum target_mark {
	TARGET_MARK_NOW,
	TARGET_MARK_AFTER_EXEC,
};

#define TARGET_CGROUP_NAME_WORDS 32

/* A thread is selected when it passes every test that is switched on. */
struct target_config {
	__u64 cgroup_id; /* 0 for any */
	/* Unless this is 0, a later cgroup with this parent and this name counts too. */
	__u64 cgroup_parent_id;
	__u64 cgroup_name[TARGET_CGROUP_NAME_WORDS];
	__u32 cgroup_name_size; /* with its NUL */
	__u32 pid_namespace;
	__u32 own_pid;
	bool by_pid, by_tid;
	bool children;
	bool no_user_threads, no_kernel_threads;
};
