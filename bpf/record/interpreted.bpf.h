/* The running thread's interpreted frames, if the recorder has found an interpreter in its program.
 */
#pragma once

#include "bpf/record/thread.bpf.h"
#include "bpf/runtimes/walk_frames.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, INTERPRETER_SLOTS);
	__type(key, __u32);
	__type(value, struct interpreter);
} interpreters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, KNOWN_CODES);
	__type(key, __u32);
	__type(value, struct known_code);
} known_codes SEC(".maps");

/* The recorder sizes this by the number of CPUs. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct frame_walk);
} frame_walks SEC(".maps");

WALK_INLINE bool walk_copy(struct frame_walk *walk __attribute__((unused)), void *to, __u64 size,
			   __u64 address)
{
	return !bpf_probe_read_user(to, size, (void *)address);
}

WALK_INLINE bool walk_send(struct frame_walk *walk, void *message, __u64 size)
{
	struct outlet out;
	return outlet_open_on(&out, walk->cpu) &&
	       bpf_ringbuf_query(out.ring, BPF_RB_AVAIL_DATA) <= settings.pressure_size &&
	       !bpf_ringbuf_output(out.ring, message, size, wakeup_flag(&out, size));
}

WALK_INLINE struct known_code *walk_known_code(struct frame_walk *walk __attribute__((unused)),
					       __u32 index)
{
	return bpf_map_lookup_elem(&known_codes, &index);
}

/* Makes this CPU's walk ready for the running thread. Returns false if that has no interpreter. */
__noinline int prepare_walk(struct frame_walk *walk, __u32 cpu)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 program = program_key(task);
	for (__u32 probe = 0; walk && probe < INTERPRETER_PROBES; probe++) {
		__u32 slot = (program + probe) % INTERPRETER_SLOTS;
		const struct interpreter *found = bpf_map_lookup_elem(&interpreters, &slot);
		if (!found || found->program != program)
			continue;
		const struct pt_regs *regs = user_registers(task);
		walk->interpreter = *found;
		walk->thread_pointer = THREAD_POINTER(task);
		walk->futex = first_argument_of(regs) == ARGUMENT_FUTEX ? USER_ARGUMENT_0(regs) : 0;
		walk->now_ns = bpf_ktime_get_ns();
		walk->epoch = control.epoch;
		walk->pid = task->tgid;
		walk->is_first_thread = task->pid == task->tgid;
		walk->cpu = cpu;
		return true;
	}
	return false;
}

/*
 * Follows current_user_stack(). Returns the key of the frames, or 0. If the thread waits for the
 * interpreter's lock, the workspace then has the holder.
 */
static __always_inline __u64 current_interpreted(const struct outlet *out, struct thread *thread,
						 bool is_sample)
{
	if (!settings.interpreters || !control.has_interpreters || !out->work->may_interpret)
		return 0;
	__u32 cpu = out->cpu;
	struct frame_walk *walk = bpf_map_lookup_elem(&frame_walks, &cpu);
	if (!walk || !prepare_walk(walk, out->cpu))
		return 0;
	walk->thread = thread->interpreted;
	walk->tid = thread->inner_tid;
	walk->is_sample = is_sample;
	__u64 key = walk_frames(walk);
	thread->interpreted = walk->thread;
	out->work->lock_owner = walk->owner;
	return key;
}
