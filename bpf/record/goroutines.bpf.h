/*
 * The probe on Go's scheduler. runtimes/go/scheduler.c says where it is put. It can be preempted,
 * so it keeps nothing in the workspace, and stamps an event before that takes its place in the
 * ring.
 */
#pragma once

#include "bpf/record/go.bpf.h"
#include "bpf/record/thread.bpf.h"
#include "bpf/runtimes/goroutine.h"

#if defined(__TARGET_ARCH_x86)

enum {
	FLAGS_BELOW_OR_EQUAL = 0x41
};

/* Where a walk along the frame pointers begins. */
struct go_place {
	__u64 pc, fp;
	__u64 caller; /* 0 if the function has set up its frame */
};

/* Returns the key of the stack. If there is a message, it is filled in. */
static __always_inline __u64 go_walk(const struct go_place *place, __u64 hash,
				     struct record_goroutine_stack *message)
{
	struct {
		__u64 fp, pc;
	} frame = { place->fp, place->pc };
	__u64 caller = place->caller;
	__u32 count = 0;
	while (count < GOROUTINE_DEPTH && frame.pc) {
		hash = record_mix(hash, frame.pc);
		if (message)
			message->addresses[count] = frame.pc;
		count++;
		if (count == 1 && caller)
			frame.pc = caller;
		else if (!frame.fp || bpf_probe_read_user(&frame, sizeof(frame), (void *)frame.fp))
			break;
	}
	if (message)
		message->head =
			(struct record_head){ .kind = RECORD_GOROUTINE_STACK, .number = count };
	return record_key(hash);
}

__noinline __u64 go_stack_key(const struct go_place *place, __u64 seed)
{
	return place ? go_walk(place, seed, NULL) : 0;
}

/* Returns the key that was sent, or RECORD_KEY_LOST. */
__noinline __u64 go_send_stack(const struct go_place *place, __u64 seed)
{
	struct outlet out;
	if (!place || !outlet_open(&out))
		return RECORD_KEY_LOST;
	struct record_goroutine_stack *message = bpf_ringbuf_reserve(out.ring, sizeof(*message), 0);
	if (!message)
		return RECORD_KEY_LOST;
	__u64 key = message->key = go_walk(place, seed, message);
	bpf_ringbuf_submit(message, wakeup_flag(&out, sizeof(*message)));
	mark_sent(out.work, key);
	return key;
}

static __always_inline __u64 go_stack(const struct outlet *out, const struct task_struct *task,
				      const struct pt_regs *regs, bool has_frame)
{
	struct go_place place = { .pc = regs->ip, .fp = regs->bp };
	if (!has_frame)
		bpf_probe_read_user(&place.caller, sizeof(place.caller), (void *)regs->sp);
	__u64 seed = record_mix(program_key(task), control.epoch);
	__u64 key = go_stack_key(&place, seed);
	return was_sent(out->work, key) ? key : go_send_stack(&place, seed);
}

SEC("uprobe")
int on_goroutine(void *ctx)
{
	__u64 cookie = bpf_get_attach_cookie(ctx);
	__u32 step = cookie;
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = user_registers(task);
	/* If the function's check of its stack has failed, it will be entered again. */
	if (step != GOROUTINE_IS_BORN && regs->flags & FLAGS_BELOW_OR_EQUAL)
		return 0;
	struct thread *thread = thread_of(task);
	struct outlet out;
	if (!is_traced(thread) || !control.recording || !outlet_open(&out))
		return 0;

	__u64 ax = regs->ax, bx = regs->bx, running = GO_GOROUTINE(regs);
	barrier_var(ax);
	barrier_var(bx);
	barrier_var(running);
	__u64 goroutine = step == GOROUTINE_PARKS ? running : step == GOROUTINE_IS_BORN ? bx : ax;
	struct record_goroutine event = { .head = { .kind = RECORD_GOROUTINE, .number = step },
					  .thread = thread->identity.key,
					  .object = step == GOROUTINE_PARKS ? bx : 0 };
	bpf_probe_read_user(&event.number, sizeof(event.number),
			    (void *)goroutine + (cookie >> 32));
	if (step != GOROUTINE_RUNS && step != GOROUTINE_ENDS)
		event.stack = go_stack(&out, task, regs, step == GOROUTINE_IS_BORN);
	if ((step == GOROUTINE_PARKS || step == GOROUTINE_ENDS) && did_io(task, thread))
		event.head.flags = RECORD_DID_IO;
	bool announced = announce(&out, task, thread);
	event.head.time_ns = bpf_ktime_get_ns();
	if (!announced || !event.number ||
	    bpf_ringbuf_output(out.ring, &event, sizeof(event), wakeup_flag(&out, sizeof(event)))) {
		count_lost_event(&out);
		mark_lost(thread);
	}
	return 0;
}

#else

/* Nothing attaches this: no places for it are known on other machines. */
SEC("uprobe")
int on_goroutine(void *ctx __attribute__((unused)))
{
	return 0;
}

#endif
