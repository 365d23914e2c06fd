#include "trace/wake_stack.h"

#include "base/alloc.h"
#include "tests/unit/test.h"

struct story {
	const char *frames[7]; /* leaf first */
	bool by_idle_task;
	enum chain_end end;
	size_t kept;
};

static void expect_stories(const struct story *stories, size_t count)
{
	for (const struct story *story = stories; story < stories + count; story++) {
		size_t frames = 0, kept;
		while (story->frames[frames])
			frames++;
		EXPECT_NUMBER(wake_stack_judge(story->frames, frames, story->by_idle_task, &kept),
			      story->end);
		EXPECT_NUMBER(kept, story->kept);
	}
}

TEST(an_interrupt_ends_with_its_run_of_entry_frames)
{
	static const struct story stories[] = {
		{ { "hrtimer_wakeup", "sysvec_apic_timer_interrupt",
		    "asm_sysvec_apic_timer_interrupt", "copy_user", "read" },
		  false,
		  CHAIN_END_TIMER,
		  3 },
		{ { "bio_endio", "common_interrupt", "asm_common_interrupt", "hrtimer_nanosleep" },
		  false,
		  CHAIN_END_DISK,
		  3 },
		{ { "tcp_rcv", "net_rx_action", "el1h_64_irq", "spin" },
		  false,
		  CHAIN_END_NETWORK,
		  3 },
		{ { "kbd", "fred_sysvec_x", "blk_mq_submit_bio" }, false, CHAIN_END_INTERRUPT, 2 },
		{ { "__hrtimer_run_queues", "apic_timer_interrupt", "net_rx_action",
		    "ret_from_intr" },
		  false,
		  CHAIN_END_TIMER,
		  2 },
		{ { "blk_done", "hrtimer_interrupt", "el0t_64_irq", "get_signal" },
		  false,
		  CHAIN_END_DISK,
		  3 },
	};
	expect_stories(stories, ARRAY_SIZE(stories));
}

TEST(work_on_the_way_back_from_an_interrupt_is_the_threads_own)
{
	static const struct story stories[] = {
		{ { "fput", "task_work_run", "asm_sysvec_reschedule_ipi", "main" },
		  false,
		  CHAIN_END_NONE,
		  4 },
		{ { "do_exit", "get_signal", "el0t_64_irq" }, false, CHAIN_END_NONE, 3 },
		{ { "x", "irqentry_exit_to_user_mode", "asm_common_interrupt" },
		  false,
		  CHAIN_END_NONE,
		  3 },
		{ { "x", "exit_to_user_mode_loop", "sysvec_x" }, false, CHAIN_END_NONE, 3 },
		{ { "x", "arch_do_signal_or_restart", "sysvec_x" }, false, CHAIN_END_NONE, 3 },
		{ { "x", "do_notify_resume", "el0t_64_irq" }, false, CHAIN_END_NONE, 3 },
	};
	expect_stories(stories, ARRAY_SIZE(stories));
}

TEST(softirq_work_is_the_threads_own_but_for_timers)
{
	static const struct story stories[] = {
		{ { "tcp_rcv", "net_rx_action", "do_softirq", "send" }, false, CHAIN_END_NONE, 4 },
		{ { "process_timeout", "call_timer_fn", "run_ksoftirqd" },
		  false,
		  CHAIN_END_TIMER,
		  2 },
		{ { "process_timeout", "call_timer_fn.isra.0", "kthread" },
		  false,
		  CHAIN_END_TIMER,
		  2 },
		{ { "call_timer_fn_of_mine", "__sysvec_x", "common_interrupts" },
		  false,
		  CHAIN_END_NONE,
		  3 },
	};
	expect_stories(stories, ARRAY_SIZE(stories));
}

TEST(the_idle_task_wakes_nobody_and_a_deferred_wake_hides_its_waker)
{
	static const struct story stories[] = {
		{ { NULL }, true, CHAIN_END_INTERRUPT, 0 },
		{ { "x", "call_timer_fn", "do_idle" }, true, CHAIN_END_TIMER, 3 },
		{ { "ttwu_do_activate", "sched_ttwu_pending", "asm_sysvec_call_function_single" },
		  true,
		  CHAIN_END_WAKER_UNKNOWN,
		  3 },
	};
	expect_stories(stories, ARRAY_SIZE(stories));
}

/* A packet is received on the way out of the interrupt, which landed on a thread in `spin`. */
static void expect_entries(const char *const *entries)
{
	for (; *entries; entries++) {
		const struct story story = {
			{ "tcp_rcv", "net_rx_action", "irq_exit", *entries, "spin" },
			false,
			CHAIN_END_NETWORK,
			4,
		};
		expect_stories(&story, 1);
	}
}

#define EXPECT_ENTRIES(...) expect_entries((const char *const[]){ __VA_ARGS__, NULL })

TEST(no_bystander_is_blamed_on_x86_64)
{
	EXPECT_ENTRIES("asm_common_interrupt", "common_interrupt", "asm_spurious_interrupt",
		       "spurious_interrupt", "asm_sysvec_call_function_single",
		       "sysvec_reschedule_ipi", "fred_sysvec_irq_work", "fred_extint");
}

TEST(no_bystander_is_blamed_on_old_x86_64)
{
	EXPECT_ENTRIES("ret_from_intr", "apic_timer_interrupt", "call_function_interrupt",
		       "call_function_single_interrupt", "reschedule_interrupt",
		       "irq_work_interrupt", "x86_platform_ipi", "thermal_interrupt",
		       "threshold_interrupt", "deferred_error_interrupt", "error_interrupt",
		       "irq_move_cleanup_interrupt", "reboot_interrupt", "uv_bau_message_intr1",
		       "kvm_posted_intr_ipi", "kvm_posted_intr_wakeup_ipi",
		       "kvm_posted_intr_nested_ipi", "trace_apic_timer_interrupt",
		       "trace_reschedule_interrupt");
}

TEST(no_bystander_is_blamed_under_a_hypervisor)
{
	EXPECT_ENTRIES("xen_do_hypervisor_callback", "exc_xen_hypervisor_callback",
		       "xen_hvm_callback_vector", "asm_sysvec_xen_hvm_callback",
		       "hyperv_callback_vector", "hv_stimer0_callback_vector",
		       "hyperv_reenlightenment_vector", "asm_sysvec_hyperv_callback",
		       "asm_sysvec_hyperv_stimer0", "acrn_hv_callback_vector");
}

TEST(no_bystander_is_blamed_on_arm64)
{
	EXPECT_ENTRIES("el1h_64_irq", "el0t_64_irq", "el0t_32_irq", "el1h_64_fiq", "el0t_64_fiq",
		       "el0t_32_fiq");
}

TEST(no_bystander_is_blamed_on_old_arm64)
{
	EXPECT_ENTRIES("el1_irq", "el0_irq", "el0_irq_naked");
}

TEST(old_kernels_too_do_a_threads_own_work_under_an_entry_frame)
{
	static const struct story stories[] = {
		{ { "x", "exit_to_usermode_loop", "ret_from_intr" }, false, CHAIN_END_NONE, 3 },
		{ { "x", "prepare_exit_to_usermode", "ret_from_intr" }, false, CHAIN_END_NONE, 3 },
		{ { "x", "preempt_schedule_irq", "el1_irq" }, false, CHAIN_END_NONE, 3 },
		/* A second interrupt may land on that work. */
		{ { "x", "el1_irq", "preempt_schedule_irq", "el1_irq" },
		  false,
		  CHAIN_END_INTERRUPT,
		  2 },
	};
	expect_stories(stories, ARRAY_SIZE(stories));
}

TEST(system_calls_faults_and_the_sending_of_interrupts_are_the_threads_own)
{
	static const char *const frames[] = {
		"el0_svc",
		"el0t_64_sync",
		"el1h_64_sync",
		"el1_irq_invalid",
		"asm_exc_page_fault",
		"fred_entry_from_user",
		"xen_send_IPI_one",
		"smp_call_function_single",
		"xen_failsafe_callback",
		"",
	};
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		expect_stories(&(struct story){ { "x", frames[i] }, false, CHAIN_END_NONE, 2 }, 1);
}
