/*
 * Turns the running thread's user stack into a key, if the recorder has unwound the same stack
 * before (see struct record_memo). Otherwise it sends a snapshot of the registers and of the
 * stack's bytes, which the recorder unwinds.
 */
#pragma once

#include "bpf/record/arch.bpf.h"
#include "bpf/record/go.bpf.h"
#include "bpf/record/ring.bpf.h"

enum {
	LARGEST_STACK_SIZE = 64 << 20,
	SMALL_PIECE_SIZE = 1024,
	RED_ZONE_SIZE = 128,
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, RECORD_MEMO_SETS);
	__type(key, __u32);
	__type(value, struct record_memo_set);
} memo_sets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, RECORD_MEMO_SETS *RECORD_MEMO_WAYS);
	__type(key, __u32);
	__type(value, struct record_memo);
} memos SEC(".maps");

/* The memo's key if the running thread's stack is the one it describes, else 0. */
__noinline __u64 user_memo_key(__u32 cpu, __u32 index, __u64 site, __u64 sp)
{
	struct workspace *work = workspace_of(cpu);
	const struct record_memo *memo = bpf_map_lookup_elem(&memos, &index);
	if (!work || !memo)
		return 0;
	if (memo->needs_registers)
		copy_registers(work->words, user_registers(bpf_get_current_task_btf()));

	__u64 used = RECORD_REGISTERS * 8;
	for (__u32 i = 0; i < RECORD_MEMO_RUNS && i < memo->run_count; i++) {
		__u64 size = memo->runs[i].size % (RECORD_MEMO_WORDS * 8);
		void *to = (char *)work->words + used % (RECORD_MEMO_WORDS * 8);
		if (bpf_probe_read_user(to, size, (void *)sp + memo->runs[i].offset))
			return 0;
		used += size;
	}
	__u64 hash = site;
	__u32 slot_count = memo->slot_count;
	for (__u32 i = 0; i < RECORD_MEMO_SLOTS && i < slot_count; i++) {
		__u64 slot = memo->slots[i] % RECORD_MEMO_WORDS;
		hash = record_mix(hash + slot, work->words[slot]);
	}
	__u64 key = record_key(hash);
	work->may_interpret = memo->is_interpreting;
	return key == memo->key ? key : 0;
}

enum piece_result {
	PIECE_SENT,
	PIECE_UNREADABLE,
	PIECE_NO_ROOM
};

/* `capacity` must be a constant. */
static __always_inline int send_piece_in(const struct outlet *out, __u64 address, __u64 size,
					 __u64 capacity)
{
	struct record_user_bytes *message =
		bpf_ringbuf_reserve(out->ring, sizeof(*message) + capacity, 0);
	if (!message)
		return PIECE_NO_ROOM;
	if (bpf_probe_read_user(message->bytes, size, (void *)address)) {
		bpf_ringbuf_discard(message, BPF_RB_NO_WAKEUP);
		return PIECE_UNREADABLE;
	}
	message->head = (struct record_head){ .kind = RECORD_USER_BYTES, .number = size };
	message->address = address;
	/* These bytes count double: once the recorder has seen a stack, it needs no more copies. */
	bpf_ringbuf_submit(message, wakeup_flag(out, 2 * capacity));
	return PIECE_SENT;
}

__noinline int send_piece(__u32 cpu, __u64 address, __u64 size)
{
	struct outlet out;
	if (!outlet_open_on(&out, cpu) || size > RECORD_PAGE_SIZE)
		return PIECE_NO_ROOM;
	if (size <= SMALL_PIECE_SIZE)
		return send_piece_in(&out, address, size, SMALL_PIECE_SIZE);
	return send_piece_in(&out, address, size, RECORD_PAGE_SIZE);
}

/*
 * Sends the bytes from `sp` up to `top`, which is 0 if it is not known. They are read page by page,
 * because one absent page fails a whole read, and a large local array may leave pages untouched.
 */
__noinline int send_stack_bytes(__u32 cpu, __u64 sp, __u64 top)
{
	__u64 end = record_stack_end(sp, top), address = sp;
	for (int i = 0; i < RECORD_MAX_STACK_SIZE / RECORD_PAGE_SIZE + 1 && address < end; i++) {
		__u64 stop = (address | (RECORD_PAGE_SIZE - 1)) + 1;
		if (stop > end)
			stop = end;
		if (send_piece(cpu, address, stop - address) == PIECE_NO_ROOM)
			return false;
		address = stop;
	}
	return true;
}

/*
 * The top of the stack that `sp` is on, or 0 if it is not known. The main thread's stack ends at
 * the program's arguments. With glibc and musl, other threads' stacks end at their thread pointer.
 */
static __always_inline __u64 stack_top(struct task_struct *task, __u64 sp)
{
	__u64 first = task->mm->start_stack + 16, other = THREAD_POINTER(task);
	__u64 signal_top = task->sas_ss_sp + task->sas_ss_size;
	if (sp >= task->sas_ss_sp && sp < signal_top)
		return signal_top;
	__u64 nearest = first - sp < other - sp ? first : other;
	return nearest - sp < LARGEST_STACK_SIZE ? nearest : 0;
}

static __always_inline __u64 user_site(struct task_struct *task, const struct pt_regs *regs)
{
	/* Forks share their parent's stacks, and another program at the same addresses does not. */
	__u64 site = record_mix(task->mm->start_stack, USER_PC(regs));
	return record_mix(site, regs->sp * 2 + (user_syscall(regs) != SYSCALL_NONE));
}

static __always_inline void describe_user_state(struct record_user_state *user,
						struct task_struct *task,
						const struct pt_regs *regs)
{
	user->pc = USER_PC(regs);
	user->sp = regs->sp;
	user->site = user_site(task, regs);
	user->stack_top = stack_top(task, user->sp);
	user->in_syscall = user_syscall(regs) != SYSCALL_NONE;
	copy_registers(user->registers, regs);
}

/* `signal_sp` is where the last signal interrupted the thread. */
__noinline __u64 send_snapshot(__u32 cpu, __u64 signal_sp)
{
	struct outlet out;
	if (!outlet_open_on(&out, cpu) ||
	    bpf_ringbuf_query(out.ring, BPF_RB_AVAIL_DATA) > settings.pressure_size)
		return RECORD_KEY_LOST;
	struct record_user_registers *message = bpf_ringbuf_reserve(out.ring, sizeof(*message), 0);
	if (!message)
		return RECORD_KEY_LOST;
	struct task_struct *task = bpf_get_current_task_btf();
	message->head = (struct record_head){ .kind = RECORD_USER_REGISTERS };
	describe_user_state(&message->user, task, user_registers(task));
	__u64 sp = message->user.sp, top = message->user.stack_top;
	__u64 go_top = go_stack_top(user_registers(task));
	bpf_ringbuf_submit(message, BPF_RB_NO_WAKEUP);

	/* Code that makes no call may keep words just below sp, as OpenSSL's keeps its caller's. */
	if (user_syscall(user_registers(task)) == SYSCALL_NONE)
		send_piece(cpu, sp - RED_ZONE_SIZE, RED_ZONE_SIZE);
	/* Go's bounds for a thread's own stack leave out the first few frames. */
	if (!send_stack_bytes(cpu, sp, go_top ? go_top + RECORD_PAGE_SIZE : top))
		return RECORD_KEY_LOST;
	__u64 top_start = go_top ? 0 : record_stack_top_start(sp, top);
	if (top_start && !send_stack_bytes(cpu, top_start, top))
		return RECORD_KEY_LOST;
	__u64 fp =
		go_top ? go_foreign_frame(GO_FRAME_POINTER(user_registers(task)), sp, go_top) : 0;
	if (fp && !send_stack_bytes(cpu, fp - GO_BYTES_BELOW, fp + GO_BYTES_ABOVE))
		return RECORD_KEY_LOST;
	bool on_signal_stack = sp - task->sas_ss_sp < task->sas_ss_size;
	if (on_signal_stack && signal_sp &&
	    !send_stack_bytes(cpu, signal_sp, stack_top(task, signal_sp)))
		return RECORD_KEY_LOST;
	return RECORD_KEY_SNAPSHOT;
}

static __always_inline __u64 current_user_stack(const struct outlet *out, struct task_struct *task,
						const struct pt_regs *regs, __u64 signal_sp)
{
	__u64 site = user_site(task, regs);
	__u32 index = record_memo_set_of(site), tag = record_memo_tag_of(site);
	const struct record_memo_set *set = bpf_map_lookup_elem(&memo_sets, &index);
	for (__u32 way = 0; set && way < RECORD_MEMO_WAYS; way++) {
		if (set->tags[way] != tag)
			continue;
		__u64 key = user_memo_key(out->cpu, index * RECORD_MEMO_WAYS + way, site, regs->sp);
		if (key)
			return key;
	}
	out->work->may_interpret = true;
	return send_snapshot(out->cpu, signal_sp);
}
