#include "base/kernel_frames.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/alloc.h"

struct rule {
	const char *pattern;
	enum kernel_frame_role role;
};

#define IRQ_ENTRY(pattern)                                                                         \
	{                                                                                          \
		pattern, KERNEL_FRAME_IRQ_ENTRY                                                    \
	}
/* Kernels such as 4.4 switch to a second set of stubs while interrupts are being traced. */
#define APIC_ENTRY(name) IRQ_ENTRY(name), IRQ_ENTRY("trace_" name)

/*
 * No name may match two patterns. The table is sorted at its first use, because the recorder asks
 * about every one of the kernel's symbols when it starts.
 *
 * Every kind of interrupt is listed, even one whose handler wakes nobody, since any of them may run
 * pending softirqs on its way out. The entry frames are the outermost ones, which are there in both
 * cases. They come from arch/x86/entry, asm/idtentry.h and arch/arm64/kernel/entry.S.
 */
static struct rule rules[] = {
	{ "bpf_prog_*", KERNEL_FRAME_TRACER },
	{ "bpf_trace_run*", KERNEL_FRAME_TRACER },
	{ "__bpf_trace_*", KERNEL_FRAME_TRACER },
	{ "perf_trace_*", KERNEL_FRAME_TRACER },
	{ "__traceiter_*", KERNEL_FRAME_TRACER },
	{ "trace_event_raw_event_*", KERNEL_FRAME_TRACER },

	/* x86-64 in 5.10 and later. The system vectors include those of Xen HVM and Hyper-V. */
	IRQ_ENTRY("asm_sysvec_*"),
	IRQ_ENTRY("sysvec_*"),
	IRQ_ENTRY("asm_common_interrupt"),
	IRQ_ENTRY("common_interrupt"),
	IRQ_ENTRY("asm_spurious_interrupt"),
	/* With FRED, a system vector may reach its softirqs by a tail call, and leave no frame. */
	IRQ_ENTRY("fred_sysvec_*"),
	IRQ_ENTRY("fred_extint"),

	/* x86-64 in 5.4 and earlier, where a device's interrupt returns to ret_from_intr. */
	IRQ_ENTRY("ret_from_intr"),
	APIC_ENTRY("apic_timer_interrupt"),
	APIC_ENTRY("call_function_interrupt"),
	APIC_ENTRY("call_function_single_interrupt"),
	APIC_ENTRY("deferred_error_interrupt"),
	APIC_ENTRY("error_interrupt"),
	APIC_ENTRY("irq_work_interrupt"),
	APIC_ENTRY("reschedule_interrupt"),
	APIC_ENTRY("spurious_interrupt"),
	APIC_ENTRY("thermal_interrupt"),
	APIC_ENTRY("threshold_interrupt"),
	APIC_ENTRY("x86_platform_ipi"),
	IRQ_ENTRY("irq_move_cleanup_interrupt"),
	IRQ_ENTRY("kvm_posted_intr_ipi"),
	IRQ_ENTRY("kvm_posted_intr_nested_ipi"),
	IRQ_ENTRY("kvm_posted_intr_wakeup_ipi"),
	IRQ_ENTRY("reboot_interrupt"),
	IRQ_ENTRY("uv_bau_message_intr1"),

	/* Hypervisors' callbacks on x86-64 in 5.4 and earlier. */
	IRQ_ENTRY("acrn_hv_callback_vector"),
	IRQ_ENTRY("hv_stimer0_callback_vector"),
	IRQ_ENTRY("hyperv_callback_vector"),
	IRQ_ENTRY("hyperv_reenlightenment_vector"),
	IRQ_ENTRY("xen_hvm_callback_vector"),
	/* A paravirtual Xen guest gets all its interrupts through one callback: old, then new. */
	IRQ_ENTRY("xen_do_hypervisor_callback"),
	IRQ_ENTRY("exc_xen_hypervisor_callback"),

	/* arm64 in 5.15 and later. Apple's CPUs deliver their timers as FIQs. */
	IRQ_ENTRY("el1h_64_irq"),
	IRQ_ENTRY("el0t_64_irq"),
	IRQ_ENTRY("el0t_32_irq"),
	IRQ_ENTRY("el1h_64_fiq"),
	IRQ_ENTRY("el0t_64_fiq"),
	IRQ_ENTRY("el0t_32_fiq"),

	/* arm64 in 5.10 and earlier. */
	IRQ_ENTRY("el1_irq"),
	IRQ_ENTRY("el0_irq"),
	IRQ_ENTRY("el0_irq_naked"),

	/* What an entry frame calls after its interrupt, on the way back to the thread's code. */
	{ "irqentry_exit*", KERNEL_FRAME_OWN_WORK },
	{ "exit_to_user_mode*", KERNEL_FRAME_OWN_WORK },
	{ "exit_to_usermode_loop", KERNEL_FRAME_OWN_WORK },
	{ "prepare_exit_to_usermode", KERNEL_FRAME_OWN_WORK },
	{ "preempt_schedule_irq", KERNEL_FRAME_OWN_WORK },
	{ "do_notify_resume", KERNEL_FRAME_OWN_WORK },
	{ "arch_do_signal*", KERNEL_FRAME_OWN_WORK },
	{ "get_signal", KERNEL_FRAME_OWN_WORK },
	{ "task_work_run", KERNEL_FRAME_OWN_WORK },

	{ "call_timer_fn", KERNEL_FRAME_TIMER_FN },
	{ "sched_ttwu_pending", KERNEL_FRAME_DEFERRED },
};

/* Orders a name against a pattern as strcmp() would, but gives 0 if it matches. */
static inline int compare_with_pattern(const char *name, const char *pattern)
{
	for (; *pattern && *pattern == *name; pattern++)
		name++;
	if (*pattern == '*' || (!*pattern && *name == '.'))
		return 0;
	return (unsigned char)*name - (unsigned char)*pattern;
}

bool frame_matches(const char *pattern, const char *name)
{
	return compare_with_pattern(name, pattern) == 0;
}

static int compare_with_rule(const void *name, const void *rule)
{
	return compare_with_pattern(name, ((const struct rule *)rule)->pattern);
}

static int compare_rules(const void *a, const void *b)
{
	return compare_with_rule(((const struct rule *)a)->pattern, b);
}

static void sort_rules(void)
{
	qsort(rules, ARRAY_SIZE(rules), sizeof(*rules), compare_rules);
}

enum kernel_frame_role kernel_frame_role(const char *name)
{
	static pthread_once_t sorted = PTHREAD_ONCE_INIT;
	pthread_once(&sorted, sort_rules);
	const struct rule *rule =
		bsearch(name, rules, ARRAY_SIZE(rules), sizeof(*rules), compare_with_rule);
	return rule ? rule->role : KERNEL_FRAME_PLAIN;
}
