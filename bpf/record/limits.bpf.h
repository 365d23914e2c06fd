/*
 * Tells when a cgroup's limit, and not the machine, is what holds a thread back. The kernel has no
 * tracepoint for that, so its state is read at the thread's switches.
 *
 * A CPU quota throttles a group until the end of one of its periods. When a thread is preempted by
 * that, we note the time, the end of the present period, and the kernel's count of periods that
 * have ended throttled. When the thread next runs, the growth of that count tells which period's
 * end released it. The rest of its wait was for a CPU like any other.
 *
 * Before Linux 6.18 a throttle also stops the group's other threads on that CPU, with no switch of
 * their own. So there each CPU keeps the notes, by group.
 */
#pragma once

#include "bpf/kernel_limits.h"
#include "bpf/record/thread.bpf.h"

enum {
	LIMIT_LEVELS = 8, /* how many cgroups up from a thread's own are looked at */
	LIMITED_DISKS = 8,
	NOTABLE_CPU_WAIT_NS = 200 * 1000,
};

static __always_inline struct task_struct___grouped *grouped(struct task_struct *task)
{
	return (struct task_struct___grouped *)task;
}

static __always_inline bool kernel_has_quotas(void)
{
	return bpf_core_field_exists(struct cfs_bandwidth, nr_throttled);
}

static __always_inline bool kernel_throttles_tasks(void)
{
	return bpf_core_field_exists(struct task_struct___grouped, throttled);
}

static __always_inline bool is_throttled(struct task_struct *task)
{
	if (!kernel_has_quotas())
		return false;
	if (kernel_throttles_tasks())
		return grouped(task)->throttled;
	return grouped(task)->se.cfs_rq->throttle_count > 0;
}

/*
 * Adds a cgroup's name to the limit's path, unless it is the root. Returns its parent, or 0.
 * The verifier walks a global function once, but the body of a loop for each turn.
 */
__noinline __u64 add_cgroup_name(struct record_limit *limit, __u64 state_address)
{
	struct cgroup_subsys_state *state = (void *)state_address;
	__u64 parent = (__u64)BPF_CORE_READ(state, parent);
	if (!limit || !parent)
		return 0;
	bpf_probe_read_kernel_str(limit->parts[bounded(limit->head.number++, RECORD_PATH_DEPTH)],
				  RECORD_PATH_PART_SIZE, BPF_CORE_READ(state, cgroup, kn, name));
	return parent;
}

/*
 * Adds a cgroup's path to work->limit, and sends that unless this CPU has. Returns its key, or 0.
 */
__noinline __u64 send_limit(__u32 cpu, __u64 state_address)
{
	struct outlet out;
	if (!outlet_open_on(&out, cpu))
		return 0;
	struct record_limit *limit = &out.work->limit;
	struct cgroup_subsys_state *state = (void *)state_address;
	__u64 key = record_mix(state_address, BPF_CORE_READ(state, cgroup, kn, id));
	for (int i = 0; i < RECORD_LIMIT_VALUES; i++)
		key = record_mix(key, limit->values[i]);
	key = record_key(key);
	if (was_sent(out.work, key))
		return key;

	limit->head = (struct record_head){ .kind = RECORD_LIMIT };
	limit->key = key;
	for (int depth = 0; depth < RECORD_PATH_DEPTH && state_address; depth++)
		state_address = add_cgroup_name(limit, state_address);
	if (bpf_ringbuf_output(out.ring, limit, sizeof(*limit), wakeup_flag(&out, sizeof(*limit))))
		return 0;
	mark_sent(out.work, key);
	return key;
}

static __always_inline void send_throttle(const struct outlet *out, struct record_throttle event)
{
	event.head.kind = RECORD_THROTTLE;
	if (event.limit)
		bpf_ringbuf_output(out->ring, &event, sizeof(event),
				   wakeup_flag(out, sizeof(event)));
}

static __always_inline struct throttle_note *note_of_group(struct workspace *work, __u64 group)
{
	return &work->throttles[bounded(record_mix(group, 0), THROTTLE_NOTES)];
}

__noinline int note_if_throttled(struct throttle_note *note, __u64 address)
{
	struct task_group *group = (void *)address;
	if (!note || !kernel_has_quotas())
		return false;
	struct list_head *queues = &group->cfs_bandwidth.throttled_cfs_rq;
	if (BPF_CORE_READ(queues, next) == queues)
		return false;
	note->group = address;
	note->since_ns = bpf_ktime_get_ns();
	note->period_end_ns = BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires);
	note->periods = BPF_CORE_READ(group, cfs_bandwidth.nr_throttled);
	return true;
}

/* Fills `note` from the nearest throttled group, from the one at `address` up. */
__noinline int note_throttle(struct throttle_note *note, __u64 address)
{
	struct task_group *group = (void *)address;
	if (!note || !kernel_has_quotas())
		return false;
	for (int level = 0; level < LIMIT_LEVELS && group; level++) {
		if (note_if_throttled(note, (__u64)group))
			return true;
		group = (void *)kernel_word(&group->parent);
	}
	return false;
}

/* Says that a thread was throttled from `from_ns` to `to_ns`, or still is if that is 0. */
__noinline int send_cpu_throttle(__u32 cpu, __u64 thread, __u64 address, __u64 from_ns, __u64 to_ns)
{
	struct outlet out;
	struct task_group *group = (void *)address;
	if (!outlet_open_on(&out, cpu) || !kernel_has_quotas())
		return 0;
	__u64 *values = out.work->limit.values;
	__builtin_memset(values, 0, sizeof(out.work->limit.values));
	values[RECORD_QUOTA_NS] = BPF_CORE_READ(group, cfs_bandwidth.quota);
	values[RECORD_PERIOD_NS] = BPF_CORE_READ(group, cfs_bandwidth.period);
	send_throttle(&out, (struct record_throttle){ .thread = thread,
						      .limit = send_limit(cpu, (__u64)&group->css),
						      .from_ns = from_ns,
						      .to_ns = to_ns });
	return 0;
}

/* For a thread that has just been preempted, and is_throttled(). */
static __always_inline void throttle_begin(const struct outlet *out, struct task_struct *task,
					   struct thread *thread)
{
	struct throttle_note note = { 0 };
	if (!kernel_has_quotas() ||
	    !note_throttle(&note, address_of(grouped(task)->sched_task_group)))
		return;
	if (!kernel_throttles_tasks()) {
		*note_of_group(out->work, note.group) = note;
		out->work->has_throttles = true;
	}
	if (!is_traced(thread))
		return;
	thread->throttle = note;
	send_cpu_throttle(out->cpu, thread->identity.key, note.group, thread->waiting_since_ns, 0);
}

/*
 * Copies this CPU's note of the group at `address`, or else of its nearest ancestor that has one.
 */
__noinline int find_throttle_note(__u32 cpu, struct throttle_note *note, __u64 address)
{
	struct workspace *work = workspace_of(cpu);
	if (!kernel_has_quotas())
		return false;
	for (int level = 0; work && note && level < LIMIT_LEVELS && address; level++) {
		if (note_of_group(work, address)->group == address) {
			*note = *note_of_group(work, address);
			return true;
		}
		address = (__u64)BPF_CORE_READ((struct task_group *)address, parent);
	}
	return false;
}

/* For a traced thread that gets a CPU after waiting for it. */
static __always_inline void throttle_end(const struct outlet *out, struct task_struct *task,
					 struct thread *thread, __u64 now)
{
	struct throttle_note note = thread->throttle;
	bool is_own = note.group;
	thread->throttle.group = 0;
	if (!kernel_has_quotas() ||
	    (!is_own &&
	     (kernel_throttles_tasks() ||
	      !find_throttle_note(out->cpu, &note, address_of(grouped(task)->sched_task_group)))))
		return;
	struct task_group *group = (void *)note.group;
	__u64 periods = (__u32)(BPF_CORE_READ(group, cfs_bandwidth.nr_throttled) - note.periods);
	__u64 to_ns =
		note.period_end_ns + (periods - 1) * BPF_CORE_READ(group, cfs_bandwidth.period);
	/* Time that other CPUs hand back can release a group within a period. */
	if (!periods && !is_own)
		return;
	if (!periods || to_ns > now)
		to_ns = now;
	if (is_own || to_ns > thread->waiting_since_ns)
		send_cpu_throttle(out->cpu, thread->identity.key, note.group,
				  is_own ? thread->waiting_since_ns : note.since_ns, to_ns);
}

/* Returns the throttling state of a struct blkcg_gq if I/O waits there, and else 0. */
__noinline __u64 busy_io_throttle(__u64 address)
{
	struct blkcg_gq *share = (void *)address;
	if (!bpf_core_type_exists(struct throtl_grp))
		return 0;
	/*
	 * Which policy has which place is not known, but only this one points to the disk's data.
	 */
	struct throtl_data *disk = BPF_CORE_READ(share, q, td);
	for (int i = 0; disk && i < BLOCK_POLICIES; i++) {
		struct throtl_grp *throttle =
			(void *)kernel_word((void *)address + i * sizeof(void *) +
					    bpf_core_field_offset(struct blkcg_gq, pd));
		if (throttle && BPF_CORE_READ(throttle, td) == disk)
			return BPF_CORE_READ(throttle, flags) & THROTTLE_HAS_WAITING_IO
				       ? (__u64)throttle
				       : 0;
	}
	return 0;
}

/* Puts the limits into `values`, with 0 for none. Returns whether there is any. */
static __always_inline bool read_io_limits(__u64 *values, __u64 address)
{
	__u64 each = bpf_core_field_size(struct throtl_grp, bps) / sizeof(__u64[2]);
	__u64 *all_bytes = (void *)address + bpf_core_field_offset(struct throtl_grp, bps);
	__u32 *all_operations = (void *)address + bpf_core_field_offset(struct throtl_grp, iops);
	bool any = false;
	values[RECORD_QUOTA_NS] = values[RECORD_PERIOD_NS] = 0;
	for (int i = 0; i < 2; i++) {
		__u64 bytes = kernel_word(all_bytes + (i + 1) * each - 1);
		__u32 operations = kernel_word(all_operations + (i + 1) * each - 1);
		values[RECORD_READ_BYTES + i] = bytes == ~0ULL ? 0 : bytes;
		values[RECORD_READS + i] = operations == ~0U ? 0 : operations;
		any |= values[RECORD_READ_BYTES + i] || values[RECORD_READS + i];
	}
	return any;
}

/* Sends the limit that holds I/O back in a struct blkcg_gq or above it. Returns its key, or 0. */
__noinline __u64 send_io_limit(__u32 cpu, __u64 address)
{
	struct workspace *work = workspace_of(cpu);
	if (!work || !bpf_core_type_exists(struct throtl_grp))
		return 0;
	for (int level = 0; level < LIMIT_LEVELS && address; level++) {
		struct blkcg_gq *share = (void *)address;
		__u64 throttle = busy_io_throttle(address);
		if (throttle && read_io_limits(work->limit.values, throttle))
			return send_limit(cpu, (__u64)&BPF_CORE_READ(share, blkcg)->css);
		address = (__u64)BPF_CORE_READ(share, parent);
	}
	return 0;
}

/* For a traced thread that has gone into an uninterruptible sleep. `cgroups` is its css_set. */
__noinline int check_io_limits(__u32 cpu, __u64 thread, __u64 cgroups)
{
	struct outlet out;
	if (!bpf_core_type_exists(struct throtl_grp) || !outlet_open_on(&out, cpu))
		return 0;
	__u64 place = bpf_core_enum_value(enum cgroup_subsys_id, io_cgrp_id) * sizeof(void *);
	struct blkcg *group = (void *)kernel_word((void *)cgroups + place +
						  bpf_core_field_offset(struct css_set, subsys));
	struct hlist_node *disk =
		BPF_CORE_READ(group, css.parent) ? BPF_CORE_READ(group, blkg_list.first) : NULL;
	__u64 limit = 0;
	for (int i = 0; i < LIMITED_DISKS && disk && !limit; i++, disk = BPF_CORE_READ(disk, next))
		limit = send_io_limit(
			cpu, (__u64)disk - bpf_core_field_offset(struct blkcg_gq, blkcg_node));
	send_throttle(&out, (struct record_throttle){ .thread = thread, .limit = limit });
	return 0;
}
