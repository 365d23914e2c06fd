/*
 * The recorder's programs: switches, wakes, samples, and the lives of threads.
 *
 * An event is stamped after its place in the ring is reserved. So once the recorder has read the
 * clock, every event from before that time is in a ring, and it can merge the rings exactly.
 *
 * The kernel skips a program that is already running on the same CPU. From Linux 7.0 a program can
 * be preempted unless interrupts are off, and is then skipped for everyone else on that CPU. So
 * births and deaths are taken from the scheduler's tracepoints, which have interrupts off, and a
 * skipped exec is made up for at the thread's next switch or sample.
 */
#include "bpf/record/arguments.bpf.h"
#include "bpf/record/goroutines.bpf.h"
#include "bpf/record/history.bpf.h"
#include "bpf/record/holds.bpf.h"
#include "bpf/record/interpreted.bpf.h"
#include "bpf/record/kernel_stack.bpf.h"
#include "bpf/record/limits.bpf.h"
#include "bpf/record/object.bpf.h"
#include "bpf/record/socket_census.bpf.h"
#include "bpf/record/thread.bpf.h"
#include "bpf/record/turns.bpf.h"
#include "bpf/record/user_stack.bpf.h"

#include "bpf/record/census.bpf.h"

/* The event is stamped a little after this is judged, so it is a little under 1 ms. */
#define SHORT_WAIT_NS (950 * 1000)

/* The kernel offers the helpers that read stacks only to programs that declare this. */
char program_license[] SEC("license") = "Dual BSD/GPL";

static __always_inline void take_user_stacks(struct record_stacks *stacks, const struct outlet *out,
					     struct task_struct *task, struct thread *thread,
					     bool is_sample)
{
	if (!settings.user_stacks || !has_user_stack(task, thread))
		return;
	stacks->user = current_user_stack(out, task, user_registers(task), thread->signal_sp);
	stacks->interpreted = current_interpreted(out, thread, is_sample);
}

/* A stack that is spared shows as [truncated]. */
static __always_inline void take_or_spare_user_stacks(struct record_stacks *stacks,
						      const struct outlet *out,
						      struct task_struct *task,
						      struct thread *thread, bool spares)
{
	if (!spares)
		take_user_stacks(stacks, out, task, thread, false);
	else if (settings.user_stacks && has_user_stack(task, thread))
		stacks->user = RECORD_KEY_LOST;
}

static __always_inline char switch_state(const __u64 *ctx, struct task_struct *prev)
{
	if ((bool)ctx[0]) /* preempted, perhaps on its way to sleep */
		return 'R';
	return state_letter(settings.switch_has_state ? *(volatile __u64 *)&ctx[3]
						      : task_state(prev));
}

static __always_inline void describe_sleep(struct record_switch *event, const struct outlet *out,
					   void *ctx, struct task_struct *task,
					   struct thread *thread)
{
	const struct pt_regs *regs = user_registers(task);
	if (settings.kernel_stacks)
		event->stacks.kernel = current_kernel_stack(out, ctx, task, regs, STACK_OF_SLEEP);
	/* A thread that is preempted in its own code is hardly ever where it was before. */
	bool preempted = event->head.state == 'R';
	bool is_optional = preempted && !settings.preempt_stacks;
	if (!is_optional || user_syscall(regs) != SYSCALL_NONE)
		take_or_spare_user_stacks(&event->stacks, out, task, thread,
					  is_optional && settings.spares_short_waits);
	if (!preempted && settings.objects && has_user_stack(task, thread))
		find_sleep_object(out, task, thread, regs, event);
	if (event->stacks.interpreted && event->head.flags & RECORD_ON_FUTEX &&
	    out->work->lock_owner)
		event->head.number = out->work->lock_owner;
	if (!preempted && settings.culprits && did_io(task, thread))
		event->head.flags |= RECORD_DID_IO;
}

/* Says what kept a traced thread from the CPU that it now gets, before the switch's own message. */
static __always_inline void explain_switch_in(const struct outlet *out, struct task_struct *task,
					      struct thread *thread)
{
	/*
	 * A wait is only worth a reading of the clock if it may have been for an outsider or a
	 * quota.
	 */
	bool has_turns = out->work->last_turn_ns > thread->waiting_since_ns;
	if (!has_turns && !thread->throttle.group && !out->work->has_throttles)
		return;
	__u64 now = bpf_ktime_get_ns();
	bool is_long = now - thread->waiting_since_ns >= NOTABLE_CPU_WAIT_NS;
	if (has_turns && is_long)
		send_turns(out->cpu, thread->waiting_since_ns);
	if (is_long || thread->throttle.group)
		throttle_end(out, task, thread, now);
}

/* Says what more is known of why a traced thread has left its CPU, after the switch's message. */
static __always_inline void explain_switch_out(const struct outlet *out, struct task_struct *task,
					       struct thread *thread, char state, __u64 now)
{
	thread->waiting_since_ns = now;
	if (state == 'D')
		check_io_limits(out->cpu, thread->identity.key, address_of(task->cgroups));
	else if (state == 'S' && thread->failed_lock_ns)
		send_failed_lock(out, thread, now);
}

/* Returns the event's time, or 0 if it was lost. */
static __always_inline __u64 send_switch(const struct outlet *out, __u64 *ctx, char state,
					 struct thread *from, struct thread *to)
{
	struct task_struct *prev = (void *)ctx[1], *next = (void *)ctx[2];
	if (from)
		notice_name(prev, from);
	if (!announce(out, prev, from) || !announce(out, next, to))
		return 0;
	struct record_switch event = {
		.head = { .kind = RECORD_SWITCH, .state = state },
		.prev = key_of(prev, from),
		.next = key_of(next, to),
	};
	if (is_traced(from) && state != 'X')
		describe_sleep(&event, out, ctx, prev, from);
	if (settings.culprits && is_traced(to))
		explain_switch_in(out, next, to);

	struct record_switch *message = bpf_ringbuf_reserve(out->ring, sizeof(*message), 0);
	if (!message)
		return 0;
	event.head.time_ns = bpf_ktime_get_ns();
	*message = event;
	bpf_ringbuf_submit(message, wakeup_flag(out, sizeof(*message)));
	if (settings.culprits && is_traced(from))
		explain_switch_out(out, prev, from, state, event.head.time_ns);
	return event.head.time_ns;
}

/*
 * Compares the kernel's count of a thread's switches with ours. A switch is missed if the kernel
 * skips our program, or if it is too busy to look up the thread's storage.
 */
static __always_inline void notice_missed_switch(struct task_struct *task, struct thread *thread)
{
	__u64 switches = task->nvcsw + task->nivcsw;
	if (switches - thread->switches > 1) {
		if (thread->role == RECORD_OUTSIDER)
			history_forget(thread);
		else
			mark_lost(thread);
	}
	thread->switches = switches;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *ctx)
{
	struct task_struct *prev = (void *)ctx[1], *next = (void *)ctx[2];
	struct thread *from = thread_of(prev), *to = thread_of(next);
	char state = switch_state(ctx, prev);
	notice_cgroup(prev, from);
	notice_cgroup(next, to);
	if (from) {
		notice_missed_exec(prev, from);
		notice_missed_switch(prev, from);
	}

	struct outlet out;
	__u64 now = 0;
	if ((is_traced(from) || is_traced(to)) && control.recording && outlet_open(&out)) {
		now = send_switch(&out, ctx, state, from, to);
		if (!now) {
			count_lost_event(&out);
			mark_lost(from);
			mark_lost(to);
		}
	}
	if (settings.culprits && state == 'R' && is_throttled(prev) && control.recording &&
	    outlet_open(&out))
		throttle_begin(&out, prev, from);
	if (from && state == 'X') {
		target_on_death(prev, from->identity.pid, from->identity.tid);
		if (from->ever_announced && outlet_open(&out))
			send_gone(&out, from);
	}

	if (!settings.follow)
		return 0;
	if (from && from->role == RECORD_OUTSIDER)
		history_switch_out(from, state, now = now ?: bpf_ktime_get_ns());
	if (to && to->role == RECORD_OUTSIDER)
		history_switch_in(to, now = now ?: bpf_ktime_get_ns());
	struct workspace *work = settings.culprits && now && !is_traced(from) && !is_traced(to)
					 ? workspace_of(bpf_get_smp_processor_id())
					 : NULL;
	if (work)
		turn_end(work, prev, from, now);
	return 0;
}

/* Takes the wake's kernel stack. Returns whether the running thread is surely the waker. */
static __always_inline bool describe_wake(struct record_wake *event, const struct outlet *out,
					  void *ctx, struct task_struct *task,
					  const struct pt_regs *regs)
{
	event->stacks.kernel = current_kernel_stack(out, ctx, task, regs, STACK_OF_WAKE);
	if (!task->pid)
		return false;
	if (control.has_ranges && event->stacks.kernel >= RECORD_FIRST_KEY)
		return out->work->by_thread;
	/*
	 * Kernel addresses are hidden, so frames tell nothing. But an interrupt runs on a stack of
	 * its own, unless it came from user space, and then the thread is in no system call.
	 */
	bool own = address_of(regs) - address_of(ctx) <= KERNEL_STACK_SIZE &&
		   ((task->flags & PF_KTHREAD) || user_syscall(regs) != SYSCALL_NONE);
	if (!own)
		event->head.flags |= RECORD_MAYBE_INTERRUPT;
	return own;
}

/* User threads wake kernel threads all the time; following them would spread over the machine. */
static __always_inline bool should_adopt(const struct task_struct *task, const struct thread *waker,
					 const struct task_struct *woken)
{
	return settings.follow && waker->role == RECORD_OUTSIDER && waker->selectable &&
	       ((task->flags & PF_KTHREAD) || !(woken->flags & PF_KTHREAD));
}

static __always_inline bool send_wake(const struct outlet *out, struct record_wake *event)
{
	struct record_wake *message = bpf_ringbuf_reserve(out->ring, sizeof(*message), 0);
	if (!message)
		return false;
	event->head.time_ns = bpf_ktime_get_ns();
	*message = *event;
	bpf_ringbuf_submit(message, wakeup_flag(out, sizeof(*message)));
	return true;
}

static __always_inline void keep_wake(struct record_cycle *cycle, const struct record_wake *event,
				      struct task_struct *task, struct thread *waker)
{
	cycle->wake_stack = event->stacks.kernel;
	cycle->wake_flags = event->head.flags;
	cycle->waker_flags = task->flags & PF_KTHREAD ? RECORD_KERNEL_THREAD : 0;
	if (waker)
		cycle->waker = waker->identity;
	cycle->waker.key = event->thread;
	cycle->has_stacks = true;
}

static __always_inline int on_wake(__u64 *ctx, __u8 flags)
{
	struct task_struct *woken = (void *)ctx[0];
	struct thread *wakee = thread_of(woken);
	if (!wakee)
		return 0;
	notice_cgroup(woken, wakee);
	struct record_cycle *cycle = NULL;
	if (wakee->role == RECORD_OUTSIDER) {
		cycle = settings.follow ? history_wake(woken, wakee) : NULL;
		if (!cycle)
			return 0;
	}
	/* A thread that wakes itself has interrupts on, and is not asleep. */
	struct task_struct *task = bpf_get_current_task_btf();
	struct outlet out;
	if (task->pid == woken->pid || !control.recording || !outlet_open(&out))
		return 0;

	const struct pt_regs *regs = user_registers(task);
	struct record_wake event = { .head = { .kind = RECORD_WAKE, .flags = flags } };
	struct thread *waker = NULL; /* an interrupted bystander is not even named */
	if (describe_wake(&event, &out, ctx, task, regs)) {
		/* The first pass reaches no thread outside the recorder's pid namespace. */
		waker = thread_of(task) ?: enrol(task);
		event.thread = key_of(task, waker);
		if (waker)
			notice_name(task, waker);
	}
	if (cycle) {
		keep_wake(cycle, &event, task, waker);
		cycle->stack = flags & RECORD_NEW_THREAD ? 0 : sleeper_kernel_stack(&out, woken);
		return 0;
	}

	if (waker && should_adopt(task, waker, woken))
		adopt(&out, task, waker);
	bool announced = announce(&out, woken, wakee) && announce(&out, task, waker);
	if (announced && is_traced(waker))
		take_or_spare_user_stacks(&event.stacks, &out, task, waker,
					  settings.spares_short_waits &&
						  bpf_ktime_get_ns() - wakee->waiting_since_ns <
							  SHORT_WAIT_NS);
	event.wakee = wakee->identity.key;
	if (!announced || !send_wake(&out, &event)) {
		count_lost_event(&out);
		mark_lost(wakee);
	}
	wakee->waiting_since_ns = event.head.time_ns;
	return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *ctx)
{
	return on_wake(ctx, 0);
}

/* `task` is a new child or thread of the running one. */
static __always_inline void on_birth(struct task_struct *task)
{
	target_on_birth(task);
	struct thread *parent = thread_of(bpf_get_current_task_btf()), *thread = enrol(task);
	struct outlet out;
	if (!outlet_open(&out))
		return;
	if (!thread) {
		if (is_traced(parent))
			count_lost_event(&out);
		return;
	}
	thread->born = true;
	/* Nor are the programs that the recorder starts traced, as those that make a save. */
	if (parent && !parent->selectable)
		thread->selectable = false;
	choose_role(task, thread);
	if (thread->role == RECORD_OUTSIDER)
		history_switch_out(thread, 'N', bpf_ktime_get_ns());
	else if (control.recording)
		send_thread(&out, task, thread, parent, RECORD_FORKED);
}

/* For kernels that cannot make a thread's storage under the scheduler's locks. */
SEC("tp_btf/task_newtask")
int on_new_task(__u64 *ctx)
{
	on_birth((struct task_struct *)ctx[0]);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int on_wakeup_new(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[0];
	const struct thread *thread = thread_of(task);
	if (settings.lockless_storage && !(thread && thread->born))
		on_birth(task);
	return settings.wakes ? on_wake(ctx, RECORD_NEW_THREAD) : 0;
}

SEC("perf_event")
int on_sample(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);
	if (thread)
		notice_missed_exec(task, thread);
	struct outlet out;
	if (!is_traced(thread) || !control.recording || !outlet_open(&out))
		return 0;
	notice_name(task, thread);
	/* A sample is worth less than a switch, and its neighbours take over its time. */
	if (bpf_ringbuf_query(out.ring, BPF_RB_AVAIL_DATA) > settings.pressure_size ||
	    !announce(&out, task, thread))
		return 0;
	struct record_wake event = { .head.kind = RECORD_SAMPLE, .thread = thread->identity.key };
	event.stacks.kernel = walk_kernel_stack(&out, ctx, STACK_OF_SLEEP);
	take_user_stacks(&event.stacks, &out, task, thread, true);
	send_wake(&out, &event);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[0];
	struct thread *thread = enrol(task);
	struct outlet out;
	if (!thread)
		return 0;
	notice_exec(task, thread);
	if (thread->execed && outlet_open(&out) && send_thread(&out, task, thread, NULL, 0) &&
	    settings.culprits)
		send_arguments(&out, task, thread);
	return 0;
}

/* A handler on an alternate stack has its callers on the stack that the signal interrupted. */
SEC("tp_btf/signal_deliver")
int on_signal(void *ctx __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	if (!task->sas_ss_size)
		return 0;
	struct thread *thread = thread_of(task);
	__u64 sp = user_registers(task)->sp;
	if (thread && sp - task->sas_ss_sp >= task->sas_ss_size)
		thread->signal_sp = sp;
	return 0;
}
