#include "trace/brief.h"

#include "base/alloc.h"
#include "base/kernel_frames.h"
#include "base/text.h"

/* Patterns as for frame_matches(). The function that names the system call stays. */
static const char *const plumbing[] = {
	/* The scheduler. */
	"schedule",
	"__schedule",
	"__schedule_loop",
	"schedule_timeout*",
	"schedule_hrtimeout*",
	"schedule_preempt_disabled",
	"schedule_rtlock",
	"preempt_schedule*",
	"__cond_resched*",
	"_cond_resched",
	"context_switch",
	"finish_task_switch",
	"__switch_to",
	"io_schedule*",
	"poll_schedule_timeout",
	"bit_wait*",
	"__wait_on_bit*",
	"out_of_line_wait_on_bit*",
	"__wait_for_common",
	"wait_for_common*",
	"do_wait_for_common",
	"wait_woken",
	/* Into and out of the kernel. */
	"entry_SYSCALL_*",
	"entry_SYSENTER_*",
	"do_syscall_64",
	"do_syscall_x64",
	"x64_sys_call",
	"syscall_exit_*",
	"exit_to_user_mode*",
	"irqentry_exit*",
	"asm_sysvec_*",
	"asm_common_interrupt",
	"exc_page_fault",
	"do_user_addr_fault",
	"el0_svc*",
	"el0t_64_sync*",
	"do_el0_svc",
	"invoke_syscall",
	"ret_from_fork*",
	"kthread",
	/* Between a system call's entry and the function that waits. */
	"__do_sys_*",
	"__se_sys_*",
	"ksys_*",
	"__sys_*",
	"___sys_*",
	"____sys_*",
	"vfs_read",
	"vfs_write",
	"new_sync_read",
	"new_sync_write",
	"do_futex",
	"__futex_wait",
	"futex_wait_queue*",
	"futex_do_wait",
	"common_nsleep*",
	"hrtimer_nanosleep",
	"do_nanosleep",
	"do_epoll_wait",
	"do_epoll_pwait",
	"do_sys_poll",
	"do_poll",
	"core_sys_select",
	"kern_select",
	"do_pselect",
	"kernel_wait4",
	/* The C library. */
	"_start",
	"__libc_start_main*",
	"__libc_start_call_main",
	"start_thread",
	"thread_start",
	"clone3",
	"__clone3",
	"__GI___clone3",
	"__syscall_cancel*",
	"__internal_syscall_cancel",
	"syscall_cancel",
	"__futex_abstimed_wait*",
	"__GI___futex_abstimed_wait*",
	"__pthread_cond_wait_common",
	"pselect64_syscall",
	"_IO_file_*",
	"_IO_do_write",
	"new_do_write",
	/* How CPython calls a function. */
	"PyObject_Vectorcall*",
	"_PyObject_Vectorcall*",
	"_PyObject_MakeTpCall",
	"cfunction_*",
	"method_vectorcall*",
	/* How Ruby does. */
	"vm_exec_core",
	"vm_sendish*",
	"vm_call_cfunc*",
};

bool brief_is_plumbing(const char *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(plumbing); i++)
		if (frame_matches(plumbing[i], function))
			return true;
	return false;
}

bool brief_leaves_out(struct frame frame)
{
	return !(frame.flags & FRAME_INTERPRETED) && brief_is_plumbing(frame.text);
}

bool brief_is_unnamed(const char *text)
{
	return text[0] == '[' && text_ends_with(text, "]") &&
	       (strstr(text, "+0x") || strstr(text, ".so") || strcmp(text, "[unknown]") == 0 ||
		strcmp(text, "[vdso]") == 0);
}

/* The length of "[libfoo.so" in "[libfoo.so+0x1a40]" or "[libfoo.so]". */
static size_t file_length(const char *text)
{
	const char *offset = strstr(text, "+0x");
	return offset ? (size_t)(offset - text) : strlen(text) - text_ends_with(text, "]");
}

struct unnamed_run {
	struct frame first, last;
	size_t count;
	bool mixed;
};

static void extend_run(struct unnamed_run *run, struct frame frame)
{
	if (!run->count++)
		run->first = frame;
	run->last = frame;
	size_t length = file_length(frame.text);
	run->mixed |= length != file_length(run->first.text) ||
		      memcmp(frame.text, run->first.text, length) != 0;
}

static void end_run(struct unnamed_run *run, void (*keep)(void *, struct frame), void *context)
{
	if (!run->count)
		return;
	const char *first = run->first.text, *last = run->last.text;
	CLEANUP(buf_deinit) struct buf text = { 0 };
	buf_add(&text, first, file_length(first));
	if (run->mixed) {
		last += *last == '[';
		buf_add_string(&text, "..");
		buf_add(&text, last, file_length(last));
	}
	buf_add_char(&text, ']');
	keep(context, (struct frame){ buf_string(&text), "", run->first.flags });
	*run = (struct unnamed_run){ 0 };
}

void brief_frames(const struct frame *frames, size_t count,
		  void (*keep)(void *context, struct frame frame), void *context)
{
	struct unnamed_run run = { 0 };
	for (size_t i = 0; i < count; i++) {
		if (frames[i].flags & FRAME_UNNAMED) {
			extend_run(&run, frames[i]);
		} else if (!brief_leaves_out(frames[i])) {
			end_run(&run, keep, context);
			keep(context, frames[i]);
		}
	}
	end_run(&run, keep, context);
}
