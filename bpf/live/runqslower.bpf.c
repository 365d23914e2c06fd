/* Times each wait for a CPU, and sends those above a threshold. */
#include "bpf/live/runqslower.h"
#include "bpf/live/events.bpf.h"

const volatile __u64 shortest_ns = 0;
const volatile char comm_prefix[16] = "";
/* Whether a stamp may be made under the scheduler's locks. If not, every thread gets one early. */
const volatile bool lockless_storage = false;

/* Kept with the task, so that it cannot pass to another that reuses the id. */
struct stamp {
	__u64 since_ns;
	/* Tells a stamp from an earlier wait, or from a wake that found the task running. */
	__u64 switches;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct stamp);
} stamps SEC(".maps");

static __always_inline bool is_waiting(const struct stamp *stamp, const struct task_struct *task)
{
	return stamp->since_ns && stamp->switches == task->nvcsw + task->nivcsw;
}

/* A wake can reach a task that was preempted on its way to sleep: that wait has begun already. */
static __always_inline void start_wait(struct task_struct *task)
{
	if (!live_tracing || !target_selects(task))
		return;
	struct stamp *stamp = bpf_task_storage_get(
		&stamps, task, 0, lockless_storage ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
	if (!stamp)
		live_count_loss();
	else if (!is_waiting(stamp, task))
		*stamp = (struct stamp){ bpf_ktime_get_ns(), task->nvcsw + task->nivcsw };
}

static __always_inline bool has_prefix(const struct task_struct *task)
{
	for (unsigned i = 0; i < sizeof(comm_prefix) && comm_prefix[i]; i++)
		if (task->comm[i] != comm_prefix[i])
			return false;
	return true;
}

static __always_inline void end_wait(struct task_struct *task, const struct task_struct *previous)
{
	struct stamp *stamp = task->pid ? bpf_task_storage_get(&stamps, task, 0, 0) : 0;
	if (!stamp || !is_waiting(stamp, task))
		return;
	__u64 now_ns = bpf_ktime_get_ns();
	/* Signed: two CPUs' readings can differ by a little. */
	__s64 wait_ns = (__s64)(now_ns - stamp->since_ns);
	stamp->since_ns = 0;
	if (wait_ns < (__s64)shortest_ns || !has_prefix(task))
		return;
	struct runq_event *event = live_reserve(sizeof(*event));
	if (!event)
		return;
	event->time_ns = now_ns;
	event->wait_ns = wait_ns;
	event->pid = task_pid(task);
	event->tid = task_tid(task);
	event->previous_tid = task_tid(previous);
	event->cpu = bpf_get_smp_processor_id();
	BPF_CORE_READ_STR_INTO(&event->comm, task, comm);
	BPF_CORE_READ_STR_INTO(&event->previous_comm, previous, comm);
	live_submit(event);
}

bool stamp_is_missing = false;

SEC("iter/task")
int runq_old_task(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	if (task && !bpf_task_storage_get(&stamps, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE))
		stamp_is_missing = true;
	return 0;
}

SEC("tp_btf/task_newtask")
int runq_new_task(const __u64 *arguments)
{
	bpf_task_storage_get(&stamps, (void *)arguments[0], 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int runq_wakeup(const __u64 *arguments)
{
	start_wait((void *)arguments[0]);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int runq_wakeup_new(const __u64 *arguments)
{
	/* live_birth() is on the same tracepoint, and may come second. */
	target_on_birth((void *)arguments[0]);
	start_wait((void *)arguments[0]);
	return 0;
}

SEC("tp_btf/sched_switch")
int runq_switch(const __u64 *arguments)
{
	bool preempted = arguments[0];
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	if (preempted || task_state(previous) == TASK_RUNNING)
		start_wait(previous);
	else if (target_sees_all_ids() && task_state(previous) & TASK_DEAD)
		target_on_death(previous, previous->tgid, previous->pid);
	end_wait(next, previous);
	return 0;
}
