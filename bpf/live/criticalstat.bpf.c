/* Times the spans in which a CPU has interrupts or preemption off, and sends the long ones. */
#include "bpf/live/criticalstat.h"
#include "bpf/live/events.bpf.h"

#define CPU_IDLE_EXIT 0xffffffffU
#define SITE_BITS 10
#define NEAR_FRAMES 12
#define NEAR_WORDS 80

const volatile __u64 shortest_ns = 0;

/*
 * Without frame pointers the tracepoints tell only the caller, which is mostly a lock function.
 * Unwinding at every start would cost many times the rest, but at one site the parent's return
 * address always lies in the same word of the stack: so it is found once, and read afterwards.
 */
struct site {
	__u64 caller;
	__u32 caller_word, parent_word; /* counted from the program's context */
};

struct cpu {
	__u64 start_ns; /* 0 outside a section */
	__u64 caller, parent;
	bool idle_task_awake;
	__u64 near_frames[NEAR_FRAMES];
	__u64 near_words[NEAR_WORDS];
	struct site sites[1 << SITE_BITS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu);
} cpus SEC(".maps");

static __always_inline struct cpu *this_cpu(void)
{
	__u32 zero = 0;
	return bpf_map_lookup_elem(&cpus, &zero);
}

static __always_inline __u64 stack_word(const __u64 *context, __u32 index)
{
	__u64 word = 0;
	bpf_probe_read_kernel(&word, sizeof(word),
			      (const char *)context + (index & 0xff) * sizeof(word));
	return word;
}

/* Global, so that it is verified once. Only a sole match will do: another may be a stale copy. */
__noinline int remember_site(__u32 index, __u64 caller, __u64 parent)
{
	struct cpu *cpu = this_cpu();
	if (!cpu)
		return 0;
	__u64 caller_word = 0, parent_word = 0, matches = 0;
	for (__u64 i = 0; i < NEAR_WORDS; i++) {
		/*
		 * Masks in place of branches, of which the verifier would walk every combination.
		 */
		__u64 to_parent = cpu->near_words[i] ^ parent,
		      to_caller = cpu->near_words[i] ^ caller;
		to_parent |= -to_parent;
		to_caller |= -to_caller;
		barrier_var(to_parent);
		barrier_var(to_caller);
		__u64 is_parent = (to_parent >> 63) - 1, is_caller = (to_caller >> 63) - 1;
		barrier_var(is_parent);
		barrier_var(is_caller);
		matches -= is_parent;
		parent_word ^= (parent_word ^ i) & is_parent;
		caller_word ^= (caller_word ^ i) & is_caller;
	}
	if (matches == 1)
		cpu->sites[index % (1 << SITE_BITS)] =
			(struct site){ caller, caller_word, parent_word };
	return 0;
}

static __always_inline __u64 find_parent(struct cpu *cpu, __u64 *context, __u64 caller)
{
	__u32 index = caller * 0x9e3779b97f4a7c15ULL >> (64 - SITE_BITS);
	const struct site *site = &cpu->sites[index];
	/*
	 * Another tracer that joins the tracepoint makes the stack deeper; then the caller has
	 * moved.
	 */
	if (site->caller == caller && stack_word(context, site->caller_word) == caller)
		return stack_word(context, site->parent_word);

	/* Copied first, as unwinding leaves addresses about. Short of the stack's top, zeroes. */
	for (__u32 i = 0; i < NEAR_WORDS; i++)
		cpu->near_words[i] = stack_word(context, i);
	bpf_get_stack(context, cpu->near_frames, sizeof(cpu->near_frames), 0);
	for (int i = 0; i < NEAR_FRAMES - 1; i++) {
		if (cpu->near_frames[i] == caller) {
			remember_site(index, caller, cpu->near_frames[i + 1]);
			return cpu->near_frames[i + 1];
		}
	}
	return 0;
}

static __always_inline int begin_section(__u64 *arguments)
{
	struct cpu *cpu = this_cpu();
	if (!cpu)
		return 0;
	const struct task_struct *task = bpf_get_current_task_btf();
	cpu->start_ns = 0;
	if (!live_tracing || (!task->pid && !cpu->idle_task_awake))
		return 0;
	cpu->caller = arguments[0];
	cpu->parent = arguments[1];
	if (!cpu->parent || cpu->parent == cpu->caller)
		cpu->parent = find_parent(cpu, arguments, cpu->caller);
	cpu->start_ns = bpf_ktime_get_ns();
	return 0;
}

static __always_inline int end_section(__u64 *arguments)
{
	struct cpu *cpu = this_cpu();
	if (!cpu || !cpu->start_ns || !live_tracing)
		return 0;
	__u64 now_ns = bpf_ktime_get_ns(), length_ns = now_ns - cpu->start_ns;
	cpu->start_ns = 0;
	if ((__s64)length_ns < (__s64)shortest_ns)
		return 0;
	const struct task_struct *task = bpf_get_current_task_btf();
	struct section_event *event = target_covers(task) ? live_reserve(sizeof(*event)) : 0;
	if (!event)
		return 0;
	event->time_ns = now_ns;
	event->length_ns = length_ns;
	event->start_caller = cpu->caller;
	event->start_parent = cpu->parent;
	event->pid = task_pid(task);
	event->tid = task_tid(task);
	event->cpu = bpf_get_smp_processor_id();
	bpf_get_current_comm(event->comm, sizeof(event->comm));
	long size = bpf_get_stack(arguments, event->frames, sizeof(event->frames), 0);
	event->frame_count = size > 0 ? size / sizeof(__u64) : 0;
	live_submit(event);
	return 0;
}

SEC("tp_btf/irq_disable")
int irq_begin(__u64 *arguments)
{
	return begin_section(arguments);
}

SEC("tp_btf/irq_enable")
int irq_end(__u64 *arguments)
{
	return end_section(arguments);
}

/*
 * A CPU may sleep with interrupts off. What the idle task does outside that, as interrupts, counts.
 */
SEC("tp_btf/cpu_idle")
int irq_idle(const __u64 *arguments)
{
	struct cpu *cpu = this_cpu();
	if (!cpu)
		return 0;
	cpu->idle_task_awake = (__u32)arguments[0] == CPU_IDLE_EXIT;
	cpu->start_ns = 0;
	return 0;
}

SEC("tp_btf/preempt_disable")
int preempt_begin(__u64 *arguments)
{
	return begin_section(arguments);
}

SEC("tp_btf/preempt_enable")
int preempt_end(__u64 *arguments)
{
	return end_section(arguments);
}

/* The whole idle loop has preemption off, so a section starts afresh where it is left. */
SEC("tp_btf/sched_switch")
int preempt_switch(const __u64 *arguments)
{
	const struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	struct cpu *cpu = this_cpu();
	if (!cpu || (previous->pid && next->pid))
		return 0;
	cpu->caller = cpu->parent = 0;
	cpu->start_ns = next->pid && live_tracing ? bpf_ktime_get_ns() : 0;
	return 0;
}
