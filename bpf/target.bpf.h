/*
 * The target filter's kernel side; collectors/common/target.h sets it up.
 *
 * A tool calls target_on_birth() for each new task before anything else, and target_on_death() for
 * each that ends. Tasks must be BTF pointers: a tp_btf argument, an iterator's task, or
 * bpf_get_current_task_btf().
 *
 * A command is selected from its exec on: target_selects() is false for the launcher, and turns
 * true inside execve(), once the task has its new name and address space, and before
 * sched_process_exec. So a tool that caches the verdict asks again on exec, on fork, and when
 * task->cgroups changes. After target_on_death() the verdict may be false for the task's last
 * steps.
 */
#pragma once

#include "bpf/kernel.h"
#include "bpf/target.h"

#define TARGET_MAX_PID_LEVELS 33
#define TARGET_MAX_CGROUP_DEPTH 48

struct task_struct___exec_ids {
	__u64 parent_exec_id, self_exec_id;
} __attribute__((preserve_access_index));

const volatile struct target_config target_config = { 0 };

/* Children that target_ids had no room for. */
__u64 target_overflows = 0;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TARGET_MAX_IDS);
	__type(key, __u32);
	__type(value, __u32);
} target_ids SEC(".maps");

/* The number that a struct pid has in the tool's namespace. Global, so that it is verified once. */
__noinline __u32 target_number_of(__u64 address)
{
	struct pid *pid = (struct pid *)address;
	if (!pid)
		return 0;
	__u32 deepest = BPF_CORE_READ(pid, level);
	__u64 numbers = address + bpf_core_field_offset(pid->numbers);
	for (__u32 level = 0; level < TARGET_MAX_PID_LEVELS; level++) {
		/* Otherwise the compiler merges the two bounds into one that the verifier loses. */
		barrier_var(deepest);
		if (level > deepest)
			break;
		struct upid *upid = (void *)(numbers + level * bpf_core_type_size(struct upid));
		if (BPF_CORE_READ(upid, ns, ns.inum) == target_config.pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

static __always_inline bool target_sees_all_ids(void)
{
	return target_config.pid_namespace == TARGET_INITIAL_PID_NAMESPACE;
}

/* Ids in the tool's pid namespace. 0 outside it, for the idle task, and maybe once reaped. */
static __always_inline __u32 task_tid(const struct task_struct *task)
{
	if (target_sees_all_ids())
		return task->pid;
	return target_number_of((__u64)BPF_CORE_READ((struct task_struct *)task, thread_pid));
}

static __always_inline __u32 task_pid(const struct task_struct *task)
{
	if (target_sees_all_ids())
		return task->tgid;
	return target_number_of((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline bool target_is_own(const struct task_struct *task)
{
	return task_pid(task) == target_config.own_pid;
}

static __always_inline bool target_has_process(const struct task_struct *task, __u32 pid)
{
	const struct task_struct___exec_ids *ids = (const void *)task;
	const __u32 *mark = bpf_map_lookup_elem(&target_ids, &pid);
	/* Fork makes the two equal, threads inherit both, and each exec advances one. */
	return mark &&
	       (*mark != TARGET_MARK_AFTER_EXEC || ids->self_exec_id != ids->parent_exec_id);
}

static __always_inline bool target_has_thread(const struct task_struct *task)
{
	__u32 key = task_tid(task) | TARGET_THREAD_KEY;
	return bpf_map_lookup_elem(&target_ids, &key);
}

/* Whether the kernel's string at that address is the name in the configuration. */
__noinline int target_is_cgroup_name(__u64 name)
{
	for (__u32 at = 0; at < 8 * TARGET_CGROUP_NAME_WORDS && at < target_config.cgroup_name_size;
	     at += 8) {
		__u64 word = 0, left = target_config.cgroup_name_size - at;
		bpf_probe_read_kernel(&word, left < 8 ? left : 8, (void *)name + at);
		if (word != target_config.cgroup_name[at / 8])
			return false;
	}
	return true;
}

static __always_inline bool target_has_cgroup(const struct task_struct *task)
{
	const struct cgroup *cgroup = task->cgroups->dfl_cgrp;
	for (int depth = 0; depth < TARGET_MAX_CGROUP_DEPTH; depth++) {
		if (cgroup->kn->id == target_config.cgroup_id)
			return true;
		const struct cgroup_subsys_state *parent = cgroup->self.parent;
		if (!parent)
			break;
		if (target_config.cgroup_parent_id &&
		    parent->cgroup->kn->id == target_config.cgroup_parent_id)
			return target_is_cgroup_name((__u64)BPF_CORE_READ(cgroup, kn, name));
		cgroup = parent->cgroup;
	}
	return false;
}

/* Never the idle task, the tool itself, or a task outside the tool's pid namespace. */
static __always_inline bool target_selects(const struct task_struct *task)
{
	__u32 pid = task_pid(task);
	if (!pid || pid == target_config.own_pid)
		return false;
	if (target_config.no_user_threads && !(task->flags & PF_KTHREAD))
		return false;
	if (target_config.no_kernel_threads && (task->flags & PF_KTHREAD))
		return false;
	if (target_config.by_pid && !target_has_process(task, pid))
		return false;
	if (target_config.by_tid && !target_has_thread(task))
		return false;
	return !target_config.cgroup_id || target_has_cgroup(task);
}

/*
 * For work that may run on anyone's time: with no filter, it takes in the idle task and outsiders.
 */
static __always_inline bool target_covers(const struct task_struct *task)
{
	if (target_config.by_pid || target_config.by_tid || target_config.cgroup_id ||
	    target_config.no_user_threads || target_config.no_kernel_threads)
		return target_selects(task);
	return !target_is_own(task);
}

static __always_inline void target_forget_thread(__u32 tid)
{
	__u32 key = tid | TARGET_THREAD_KEY;
	if (target_config.by_tid)
		bpf_map_delete_elem(&target_ids, &key);
}

/* Tells a process from a later one with the same id, for as long as any of its threads exists. */
static __always_inline __u32 target_tag_of(const struct task_struct *task)
{
	__u64 shared_by_threads = (__u64)BPF_CORE_READ((struct task_struct *)task, signal);
	return shared_by_threads >> 4 | (TARGET_MARK_AFTER_EXEC + 1);
}

/*
 * Adds a child of the running task if that is a target, and makes sure that no other new task
 * inherits a dead one's mark. Calling it twice does no harm.
 */
static __always_inline void target_on_birth(const struct task_struct *child)
{
	const struct task_struct *parent = bpf_get_current_task_btf();
	target_forget_thread(task_tid(child));
	if (!target_config.by_pid)
		return;
	__u32 id = task_tid(child), tag = target_tag_of(child);
	if (child->pid != child->tgid || !target_config.children ||
	    !target_has_process(parent, task_pid(parent)))
		bpf_map_delete_elem(&target_ids, &id);
	else if (bpf_map_update_elem(&target_ids, &id, &tag, BPF_ANY))
		__sync_fetch_and_add(&target_overflows, 1);
}

/* May be called as late as the task's last switch, when another task may already have its ids. */
static __always_inline void target_on_death(const struct task_struct *task, __u32 pid, __u32 tid)
{
	target_forget_thread(tid);
	if (!target_config.by_pid || task->signal->live.counter)
		return;
	const __u32 *mark = bpf_map_lookup_elem(&target_ids, &pid);
	if (mark && (*mark <= TARGET_MARK_AFTER_EXEC || *mark == target_tag_of(task)))
		bpf_map_delete_elem(&target_ids, &pid);
}
