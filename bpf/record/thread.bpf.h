/*
 * What is kept for each thread of the machine, and how the recorder is told of one.
 *
 * A thread gets its storage when recording starts, or when it is born. A waker writes to the
 * storage of the thread that it wakes, which may be running on another CPU. So a field is always
 * given a whole new value, and is never read, changed and written back.
 */
#pragma once

#include "bpf/kernel_files.h"
#include "bpf/record/arch.bpf.h"
#include "bpf/record/ring.bpf.h"
#include "bpf/runtimes/frame_walk.h"
#include "bpf/target.bpf.h"

/* How long a program counts as seen. The recorder remembers an unused file for longer. */
#define PROGRAM_MEMORY_NS (1ULL << 31)

struct thread {
	__u8 role;
	__u8 announced; /* the recorder knows the thread as it is now */
	__u8 ever_announced;
	__u8 lost;       /* events of it were dropped, and the recorder has yet to be told */
	__u8 born;       /* its birth has been dealt with */
	__u8 execed;     /* the recorder has yet to be told of an exec */
	__u8 selectable; /* false for the recorder's own threads, and their descendants */
	__u8 newest;     /* the index of the latest cycle in `history` */
	__u64 switches;  /* the kernel's count at the last switch-out, which shows a missed one */
	__u64 mm;        /* differs from the task's inside exec, when its registers are stale */
	__u64 cgroups;   /* differs from the task's after it has moved to another cgroup */
	__u64 signal_sp; /* where the last signal that used the alternate stack found it */
	struct record_identity identity;
	/* These are only kept for a traced thread. */
	__u64 waiting_since_ns;          /* its last switch-out or wake */
	__u32 bytes_read, bytes_written; /* the kernel's counts at its last sleep */
	__u64 failed_lock_ns;            /* or 0 if it has slept or got a lock since */
	struct throttle_note throttle;
	struct record_polled polled;
	__u64 reported_switches; /* 1 plus `switches` when the census last looked for a hold */
	struct record_failed_lock failed_lock;
	struct interpreted_thread interpreted;
	__u32 inner_pid, inner_tid;
	struct record_cycle history[RECORD_HISTORY];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

/*
 * By a hash of the process id: whether such a process has ever been a target. It spares a lookup.
 */
__u8 may_be_target[4096];

static __always_inline __u8 *target_hint(const struct task_struct *task)
{
	return &may_be_target[bounded(task->tgid, sizeof(may_be_target))];
}

static __always_inline struct thread *thread_of(struct task_struct *task)
{
	return task->pid ? bpf_task_storage_get(&threads, task, 0, 0) : NULL;
}

static __always_inline bool is_traced(const struct thread *thread)
{
	return thread && thread->role != RECORD_OUTSIDER;
}

/* The key that stands for a task in an event. */
static __always_inline __u64 key_of(const struct task_struct *task, const struct thread *thread)
{
	if (thread)
		return thread->identity.key;
	return task->pid ? RECORD_KEY_LOST : 0;
}

/* The letter that ps shows. */
static __always_inline char state_letter(__u32 state)
{
	if (state == TASK_RUNNING)
		return 'R';
	if (state & TASK_DEAD)
		return 'X';
	if (state & (TASK_RTLOCK_WAIT | TASK_FROZEN))
		return 'D';
	if (state & TASK_UNINTERRUPTIBLE)
		return state & TASK_NOLOAD ? 'I' : 'D';
	if (state & TASK_STOPPED_BIT)
		return 'T';
	if (state & TASK_TRACED_BIT)
		return 't';
	return state & TASK_PARKED ? 'P' : 'S';
}

static __always_inline bool has_user_stack(struct task_struct *task, const struct thread *thread)
{
	return thread->mm && address_of(task->mm) == thread->mm &&
	       !(task->flags & (PF_KTHREAD | PF_IO_WORKER));
}

static __always_inline void notice_name(struct task_struct *task, struct thread *thread)
{
	const __u64 *now = (const __u64 *)task->comm;
	__u64 *known = (__u64 *)thread->identity.comm;
	__u64 first = now[0], second = now[1];
	if (first == known[0] && second == known[1])
		return;
	known[0] = first;
	known[1] = second;
	thread->announced = false;
}

static __always_inline __u32 innermost_id(struct pid *pid)
{
	struct upid *upid = (void *)pid + bpf_core_field_offset(struct pid, numbers) +
			    BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid);
	return BPF_CORE_READ(upid, nr);
}

/* Ids are kept, because a thread that reaps itself loses them before its last switch. */
static __always_inline void notice_program(struct task_struct *task, struct thread *thread)
{
	thread->identity.pid = task_pid(task);
	thread->identity.tid = task_tid(task);
	thread->inner_pid = innermost_id(BPF_CORE_READ(task, group_leader, thread_pid));
	thread->inner_tid = innermost_id(BPF_CORE_READ(task, thread_pid));
	thread->mm = address_of(task->mm);
	thread->signal_sp = thread->interpreted.state = 0;
	notice_name(task, thread);
}

static __always_inline __u64 new_thread_key(const struct task_struct *task)
{
	return record_key(record_mix(task->start_time, task->pid));
}

/*
 * Whether a thread has moved data since its last sleep. Waiting takes small reads and writes of its
 * own: a byte for a pipe to itself, 8 for an eventfd, and 128 from a signalfd.
 */
static __always_inline bool did_io(const struct task_struct *task, struct thread *thread)
{
	const struct task_struct___accounted *counts = (const void *)task;
	if (!bpf_core_field_exists(counts->ioac.wchar))
		return false;
	__u32 read = counts->ioac.rchar - thread->bytes_read;
	__u32 written = counts->ioac.wchar - thread->bytes_written;
	thread->bytes_read += read;
	thread->bytes_written += written;
	return read > 128 || (written > 1 && written != 8);
}

/* The thread's storage, which is made if need be. */
static __always_inline struct thread *enrol(struct task_struct *task)
{
	struct thread *thread =
		bpf_task_storage_get(&threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread)
		control.unenrolled = true;
	if (!thread || thread->identity.key)
		return thread;
	notice_program(task, thread);
	thread->selectable = thread->identity.pid != target_config.own_pid;
	thread->switches = task->nvcsw + task->nivcsw;
	did_io(task, thread); /* What it moved before now is not to count. */
	thread->identity.key = new_thread_key(task);
	return thread;
}

/* A target that leaves the cgroup is still followed, so that its timeline has no loose end. */
static __always_inline void choose_role(struct task_struct *task, struct thread *thread)
{
	thread->cgroups = address_of(task->cgroups);
	bool selected = thread->selectable && target_selects(task);
	if (selected)
		*target_hint(task) = true;
	if (selected == (thread->role == RECORD_TARGET) || (task->flags & PF_EXITING))
		return;
	if (selected || settings.recheck_targets) {
		thread->role = selected ? RECORD_TARGET : RECORD_FOLLOWED;
		thread->announced = false;
	}
}

static __always_inline void notice_cgroup(struct task_struct *task, struct thread *thread)
{
	if (settings.recheck_targets && thread && thread->cgroups != address_of(task->cgroups))
		choose_role(task, thread);
}

static __always_inline void notice_exec(struct task_struct *task, struct thread *thread)
{
	notice_program(task, thread);
	choose_role(task, thread);
	thread->announced = false;
	thread->execed = is_traced(thread) && control.recording;
}

/* Catches up with an exec for which the kernel skipped our program. */
static __always_inline void notice_missed_exec(struct task_struct *task, struct thread *thread)
{
	__u64 mm = address_of(task->mm);
	if (mm != thread->mm && mm && !(task->flags & PF_KTHREAD) &&
	    !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
		notice_exec(task, thread);
}

static __always_inline __u64 program_key(const struct task_struct *task)
{
	return record_program_key(task->mm->start_stack, task->mm->end_code);
}

static __always_inline void describe_thread(struct record_thread *message, struct task_struct *task,
					    const struct thread *thread, __u8 flags)
{
	if (task->flags & PF_KTHREAD)
		flags |= RECORD_KERNEL_THREAD;
	if (thread->lost)
		flags |= RECORD_AFTER_LOSS;
	*message = (struct record_thread){
		.head = { .kind = RECORD_THREAD, .flags = flags, .number = thread->role },
		.identity = thread->identity,
		.inner_pid = thread->inner_pid,
		.inner_tid = thread->inner_tid,
		.start_stack = task->mm->start_stack,
		.program = program_key(task),
	};
}

static __always_inline void mark_lost(struct thread *thread)
{
	if (!is_traced(thread))
		return;
	thread->lost = true;
	thread->announced = false;
}

/* Whether this CPU has not seen the task's program, from this mount, lately. */
static __always_inline bool is_new_program(const struct outlet *out, struct task_struct *task)
{
	const struct file *program = task->mm->exe_file;
	__u64 hash = record_mix(address_of(program->f_path.mnt), program->f_inode->i_ino);
	hash = record_mix(hash, program->f_inode->i_generation);
	__u64 key = record_key(record_mix(hash, bpf_ktime_get_ns() / PROGRAM_MEMORY_NS));
	bool seen = was_sent(out->work, key);
	mark_sent(out->work, key);
	return !seen;
}

static __noinline bool send_thread(const struct outlet *out, struct task_struct *task,
				   struct thread *thread, const struct thread *parent, __u8 flags)
{
	if (thread->execed)
		flags |= RECORD_EXECED;
	/* Stamped first: a birth or an exec can be preempted, and a late stamp delays events. */
	__u64 now = bpf_ktime_get_ns();
	struct record_thread *message = bpf_ringbuf_reserve(out->ring, sizeof(*message), 0);
	if (!message) {
		thread->announced = false;
		return false;
	}
	describe_thread(message, task, thread, flags);
	message->head.time_ns = now;
	if (parent) {
		message->parent = parent->identity.key;
		message->parent_pid = parent->identity.pid;
	}
	/* The recorder must get at the files of a process that is new to it, before that exits. */
	bool urgent = (thread->role == RECORD_FOLLOWED && thread->mm) ||
		      ((flags & RECORD_EXECED) && is_new_program(out, task));
	bpf_ringbuf_submit(message,
			   urgent ? BPF_RB_FORCE_WAKEUP : wakeup_flag(out, sizeof(*message)));
	thread->lost = thread->execed = false;
	thread->announced = thread->ever_announced = true;
	return true;
}

/* Makes sure that the recorder knows the thread, if there is one, before an event names it. */
static __always_inline bool announce(const struct outlet *out, struct task_struct *task,
				     struct thread *thread)
{
	return !thread || thread->announced || send_thread(out, task, thread, NULL, 0);
}

static __always_inline void send_gone(const struct outlet *out, const struct thread *thread)
{
	struct record_gone *message = bpf_ringbuf_reserve(out->ring, sizeof(*message), 0);
	if (!message)
		return;
	message->head = (struct record_head){ .time_ns = bpf_ktime_get_ns(),
					      .kind = RECORD_GONE,
					      .flags = thread->lost ? RECORD_AFTER_LOSS : 0 };
	message->key = thread->identity.key;
	bpf_ringbuf_submit(message, wakeup_flag(out, sizeof(*message)));
}
