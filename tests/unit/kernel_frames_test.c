#include "base/kernel_frames.h"

#include "base/alloc.h"
#include "tests/unit/test.h"

struct story {
	const char *frames[7]; /* leaf first */
	bool by_idle_task;
	enum wake_source source;
	size_t kept;
};

static void expect_stories(const struct story *stories, size_t count)
{
	for (const struct story *story = stories; story < stories + count; story++) {
		size_t frames = 0, kept;
		while (story->frames[frames])
			frames++;
		EXPECT_NUMBER(wake_source_of(story->frames, frames, story->by_idle_task, &kept),
			      story->source);
		EXPECT_NUMBER(kept, story->kept);
	}
}

TEST(an_interrupt_ends_with_its_run_of_entry_frames)
{
	static const struct story stories[] = {
		{ { "hrtimer_wakeup", "sysvec_apic_timer_interrupt",
		    "asm_sysvec_apic_timer_interrupt", "copy_user", "read" },
		  false,
		  WAKE_BY_IRQ_TIMER,
		  3 },
		{ { "bio_endio", "common_interrupt", "asm_common_interrupt", "hrtimer_nanosleep" },
		  false,
		  WAKE_BY_IRQ_BLOCK,
		  3 },
		{ { "tcp_rcv", "net_rx_action", "el1h_64_irq", "spin" },
		  false,
		  WAKE_BY_IRQ_NET,
		  3 },
		{ { "kbd", "fred_sysvec_x", "blk_mq_submit_bio" }, false, WAKE_BY_IRQ, 2 },
		{ { "__hrtimer_run_queues", "apic_timer_interrupt", "net_rx_action",
		    "ret_from_intr" },
		  false,
		  WAKE_BY_IRQ_TIMER,
		  2 },
		{ { "blk_done", "hrtimer_interrupt", "el0t_64_irq", "get_signal" },
		  false,
		  WAKE_BY_IRQ_BLOCK,
		  3 },
	};
	expect_stories(stories, ARRAY_SIZE(stories));
}

TEST(work_on_the_way_back_from_an_interrupt_is_the_threads_own)
{
	static const struct story stories[] = {
		{ { "fput", "task_work_run", "asm_sysvec_reschedule_ipi", "main" },
		  false,
		  WAKE_BY_THREAD,
		  4 },
		{ { "do_exit", "get_signal", "el0t_64_irq" }, false, WAKE_BY_THREAD, 3 },
		{ { "x", "irqentry_exit_to_user_mode", "asm_common_interrupt" },
		  false,
		  WAKE_BY_THREAD,
		  3 },
		{ { "x", "exit_to_user_mode_loop", "sysvec_x" }, false, WAKE_BY_THREAD, 3 },
		{ { "x", "arch_do_signal_or_restart", "sysvec_x" }, false, WAKE_BY_THREAD, 3 },
		{ { "x", "do_notify_resume", "el0t_64_irq" }, false, WAKE_BY_THREAD, 3 },
	};
	expect_stories(stories, ARRAY_SIZE(stories));
}

TEST(softirq_work_is_the_threads_own_but_for_timers)
{
	static const struct story stories[] = {
		{ { "tcp_rcv", "net_rx_action", "do_softirq", "send" }, false, WAKE_BY_THREAD, 4 },
		{ { "process_timeout", "call_timer_fn", "run_ksoftirqd" },
		  false,
		  WAKE_BY_IRQ_TIMER,
		  2 },
		{ { "process_timeout", "call_timer_fn.isra.0", "kthread" },
		  false,
		  WAKE_BY_IRQ_TIMER,
		  2 },
		{ { "call_timer_fn_of_mine", "__sysvec_x", "common_interrupts" },
		  false,
		  WAKE_BY_THREAD,
		  3 },
	};
	expect_stories(stories, ARRAY_SIZE(stories));
}

TEST(the_idle_task_wakes_nobody_and_a_deferred_wake_hides_its_waker)
{
	static const struct story stories[] = {
		{ { NULL }, true, WAKE_BY_IRQ, 0 },
		{ { "x", "call_timer_fn", "do_idle" }, true, WAKE_BY_IRQ_TIMER, 3 },
		{ { "ttwu_do_activate", "sched_ttwu_pending", "asm_sysvec_call_function_single" },
		  true,
		  WAKE_BY_UNKNOWN,
		  3 },
	};
	expect_stories(stories, ARRAY_SIZE(stories));
}
