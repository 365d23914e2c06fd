/*
 * Turns the running thread's kernel stack into a key.
 *
 * Walking a stack costs more than all the rest of an event. So after a walk, each CPU keeps a memo:
 * the slots (positions in the stack's memory) at which it found the return addresses, and their
 * values. If a walk gave the addresses A, B and C, and the stack's words are
 *
 *     slot   0  1  2  3  4  5  6
 *     word   7  A  0  B  9  0  C
 *
 * then the memo says "1 is A, 3 is B, 6 is C". A later event that finds those three words unchanged
 * has the same stack, and needs no walk. Memos are filed by site: a hash of facts that are cheap to
 * read and that mostly go with one stack, such as the system call and the depth of the stack.
 */
#pragma once

#include "bpf/record/arch.bpf.h"
#include "bpf/record/ring.bpf.h"

enum {
	KERNEL_MEMO_WORDS = 512,
	SPOT_CHECK_EVERY = 1024
};

/* A walk begins in this program, and the first few return addresses lie below its context. */
enum {
	FRAMES_BELOW_CONTEXT = 4
};

enum stack_use {
	STACK_OF_SLEEP,
	STACK_OF_WAKE
};

/* What the function at a kernel address means for a wake, as an enum record_range_role. */
__noinline int range_role(__u64 address)
{
	__u64 index = 0;
	/*
	 * A binary search without branches, since the verifier would follow each branch both ways.
	 * Unused ranges start at the highest address, so they are never chosen.
	 */
	for (__u64 step = RECORD_MAX_RANGES / 2; step; step /= 2) {
		__u64 below =
			address - control.ranges[bounded(index + step, RECORD_MAX_RANGES)].start;
		barrier_var(below);
		index += step * (~below >> 63);
	}
	const struct record_range *range = &control.ranges[bounded(index, RECORD_MAX_RANGES)];
	return address >= range->start && address < range->end ? range->role : RECORD_PLAIN;
}

/*
 * Says whether the wake in work->addresses is the running thread's own, as wake_stack_judge() will
 * from names, and cuts off the frames of an interrupted bystander.
 */
__noinline int judge_wake(__u32 cpu)
{
	struct workspace *work = workspace_of(cpu);
	if (!work)
		return 0;
	bool in_entry = false, own_work = false, timer = false;
	for (__u32 i = 0; i < RECORD_KERNEL_DEPTH && i < work->address_count; i++) {
		int role = range_role(work->addresses[i] - 1);
		if (in_entry && role != RECORD_IRQ_ENTRY) {
			work->address_count = i;
			break;
		}
		if (role == RECORD_IRQ_ENTRY && !own_work)
			in_entry = true;
		else if (role == RECORD_OWN_WORK)
			own_work = true;
		else if (role == RECORD_TIMER_FN)
			timer = true;
	}
	return !in_entry && !timer;
}

/* Returns the key of work->addresses, and sends them if this CPU has not done so yet. */
__noinline __u64 send_kernel_stack(__u32 cpu)
{
	struct outlet out;
	if (!outlet_open_on(&out, cpu))
		return RECORD_KEY_LOST;
	__u64 hash = control.epoch;
	for (__u32 i = 0; i < RECORD_KERNEL_DEPTH && i < out.work->address_count; i++)
		hash = record_mix(hash, out.work->addresses[i]);
	__u64 key = record_key(hash);
	if (was_sent(out.work, key))
		return key;

	struct record_kernel_stack *message = bpf_ringbuf_reserve(out.ring, sizeof(*message), 0);
	if (!message)
		return RECORD_KEY_LOST;
	message->head = (struct record_head){ .kind = RECORD_KERNEL_STACK,
					      .number = out.work->address_count };
	message->key = key;
	bpf_probe_read_kernel(message->addresses, sizeof(message->addresses), out.work->addresses);
	bpf_ringbuf_submit(message, wakeup_flag(&out, sizeof(*message)));
	mark_sent(out.work, key);
	return key;
}

/* Turns a walk into a key. `size` is the result of the helper that filled work->addresses. */
static __always_inline __u64 walked_stack(const struct outlet *out, long size, enum stack_use use)
{
	out->work->by_thread = false;
	if (size <= 0)
		return size < 0 ? RECORD_KEY_LOST : 0;
	out->work->address_count = (__u64)size / sizeof(__u64);
	if (use == STACK_OF_WAKE && control.has_ranges)
		out->work->by_thread = judge_wake(out->cpu);
	return send_kernel_stack(out->cpu);
}

static __always_inline __u64 walk_kernel_stack(const struct outlet *out, void *ctx,
					       enum stack_use use)
{
	return walked_stack(
		out, bpf_get_stack(ctx, out->work->addresses, sizeof(out->work->addresses), 0),
		use);
}

static __always_inline __u64 sleeper_kernel_stack(const struct outlet *out,
						  struct task_struct *task)
{
	return walked_stack(
		out,
		bpf_get_task_stack(task, out->work->addresses, sizeof(out->work->addresses), 0),
		STACK_OF_SLEEP);
}

static __always_inline __u32 kernel_set_of(__u64 site)
{
	return (site >> 32) % KERNEL_MEMO_SETS;
}

static __always_inline struct kernel_memo *kernel_memo_at(struct workspace *work, __u32 index)
{
	return &work->kernel_memos[bounded(index, KERNEL_MEMO_SETS * KERNEL_MEMO_WAYS)];
}

/* Copies at most KERNEL_MEMO_WORDS words of the kernel's stack to work->words. */
static __always_inline bool copy_stack_words(struct workspace *work, __u64 bottom, __u64 count)
{
	__u64 size = bounded(count, 2 * KERNEL_MEMO_WORDS) * 8;
	return !bpf_probe_read_kernel(work->words, size, (void *)bottom);
}

__noinline int kernel_memo_matches(__u32 cpu, __u32 index, __u64 bottom, __u64 top)
{
	struct workspace *work = workspace_of(cpu);
	if (!work)
		return false;
	const struct kernel_memo *memo = kernel_memo_at(work, index);
	__u32 word_count = memo->word_count, slot_count = memo->slot_count;
	if (word_count > KERNEL_MEMO_WORDS || bottom + word_count * 8 > top)
		return false;
	if (memo->outermost && kernel_word((void *)top - 8) != memo->outermost)
		return false;
	if (!DIRECT_READS)
		copy_stack_words(work, bottom, word_count);
	for (__u32 i = 0; i < KERNEL_MEMO_SLOTS && i < slot_count; i++) {
		__u64 slot = memo->slots[i] % KERNEL_MEMO_WORDS;
		__u64 word =
			DIRECT_READS ? kernel_word((void *)bottom + slot * 8) : work->words[slot];
		if (word != memo->values[i])
			return false;
	}
	return true;
}

/*
 * Adds the word at `slot` to the memo if it is one of the walk's addresses. A stack can also hold
 * stale copies of an address, and they cannot be told from the live one, so all are added. Bit N of
 * the result is set if the word is the walk's Nth address.
 */
__noinline __u64 kernel_memo_note(__u32 cpu, __u32 index, __u32 slot)
{
	struct workspace *work = workspace_of(cpu);
	if (!work)
		return 0;
	__u64 word = work->words[slot % KERNEL_MEMO_WORDS], found = 0;
	if ((word ^ work->addresses[0]) >> 32)
		return 0;
	for (__u32 i = 0; i < RECORD_KERNEL_DEPTH && i < work->address_count; i++) {
		/*
		 * A comparison would double the verifier's paths in each round. The barriers keep
		 * the compiler from seeing that this arithmetic is one.
		 */
		__u64 difference = word ^ work->addresses[i], negated = -difference;
		barrier_var(negated);
		__u64 is_equal = ~(difference | negated) >> 63;
		barrier_var(is_equal);
		found |= is_equal << i;
	}
	if (!found)
		return 0;
	struct kernel_memo *memo = kernel_memo_at(work, index);
	__u64 count = memo->slot_count++;
	if (count < KERNEL_MEMO_SLOTS) {
		memo->slots[count] = slot;
		memo->values[count] = word;
		memo->word_count = slot + 1;
	}
	return found;
}

/* How a memo is made. The first two are also the lowest bits of its site. */
enum {
	/*
	 * The kernel may move a system call's stack by a random amount, so the outermost return
	 * address is found by its distance from the top of the stack.
	 */
	MEMO_FLOATS = 1,
	/*
	 * The outermost return address is left out. It is that of the interrupt's entry stub, which
	 * lies on another stack, and the handler has no other caller anyway.
	 */
	MEMO_OF_INTERRUPT = 2,
	/* The memo is already of this stack. Slots that have changed held stale copies, and go. */
	MEMO_REFINE = 4
};

/*
 * Fills a memo from the walk in work->addresses. It fails unless every caller of the tracer is
 * found in the stack's memory. They are not when another tracer, or pointer authentication, has
 * rewritten return addresses.
 */
__noinline int kernel_memo_learn(__u32 cpu, __u32 index, __u64 bottom, __u64 top, int how)
{
	struct workspace *work = workspace_of(cpu);
	__u64 word_count = (top - bottom) / 8;
	if (!work || word_count > KERNEL_MEMO_WORDS || !word_count)
		return false;
	__u32 count = work->address_count;
	if (count < 2 || count >= RECORD_KERNEL_DEPTH ||
	    !copy_stack_words(work, bottom, word_count))
		return false;

	struct kernel_memo *memo = kernel_memo_at(work, index);
	__u32 old_count = memo->slot_count;
	memo->slot_count = memo->word_count = 0;
	memo->outermost = 0;
	if (how & (MEMO_FLOATS | MEMO_OF_INTERRUPT))
		work->address_count = --count;
	if (how & MEMO_FLOATS) {
		memo->outermost = work->words[(word_count - 1) % KERNEL_MEMO_WORDS];
		if (memo->outermost != work->addresses[count % RECORD_KERNEL_DEPTH])
			return false;
	}
	__u64 found = 0;
	if (how & MEMO_REFINE) {
		for (__u32 i = 0; i < KERNEL_MEMO_SLOTS && i < old_count; i++) {
			__u64 slot = memo->slots[i] % KERNEL_MEMO_WORDS;
			if (slot < word_count && work->words[slot] == memo->values[i])
				found |= kernel_memo_note(cpu, index, slot);
		}
	} else {
		for (__u32 slot = 0; slot < KERNEL_MEMO_WORDS && slot < word_count; slot++)
			found |= kernel_memo_note(cpu, index, slot);
	}
	__u64 missing = ~found & ((1ULL << count) - 1);
	return !(missing >> FRAMES_BELOW_CONTEXT) && count > FRAMES_BELOW_CONTEXT &&
	       memo->slot_count <= KERNEL_MEMO_SLOTS;
}

/*
 * Makes a memo of the walk that has just been made. If this stack has a memo that failed to match,
 * that one is refined. Otherwise the new one takes a free place, or else a random one.
 */
__noinline int kernel_memo_store(__u32 cpu, __u64 site, __u64 key, __u64 bottom, __u64 top)
{
	struct workspace *work = workspace_of(cpu);
	if (!work)
		return 0;
	__u32 set = kernel_set_of(site), way = record_mix(site, work->evictions++);
	int how = site & (MEMO_FLOATS | MEMO_OF_INTERRUPT);
	for (__u32 i = 0; i < KERNEL_MEMO_WAYS; i++) {
		if (!work->kernel_sites[set][i]) {
			way = i;
		} else if (work->kernel_sites[set][i] == site &&
			   kernel_memo_at(work, set * KERNEL_MEMO_WAYS + i)->key == key) {
			way = i;
			how |= MEMO_REFINE;
			break;
		}
	}
	way %= KERNEL_MEMO_WAYS;
	struct kernel_memo *memo = kernel_memo_at(work, set * KERNEL_MEMO_WAYS + way);
	memo->key = key;
	memo->by_thread = work->by_thread;
	memo->hits = 0;
	bool learned = kernel_memo_learn(cpu, set * KERNEL_MEMO_WAYS + way, bottom, top, how);
	work->kernel_sites[bounded(set, KERNEL_MEMO_SETS)][bounded(way, KERNEL_MEMO_WAYS)] =
		learned ? site : 0;
	return 0;
}

/* A site is never 0, which marks a free place in the table. */
static __always_inline __u64 site_of(__u64 hash, int how)
{
	return hash << 3 | 4 | how;
}

/* Whether the walk ends in an interrupt's handler and its entry stub. */
static __always_inline bool ends_in_handler(const struct workspace *work)
{
	__u64 handler = work->addresses[bounded(work->address_count - 2, RECORD_KERNEL_DEPTH)];
	return !work->by_thread && range_role(handler - 1) == RECORD_IRQ_ENTRY;
}

static __always_inline __u64 kernel_site(struct task_struct *task, const struct pt_regs *regs,
					 __u64 depth, enum stack_use use)
{
	long syscall =
		task->flags & (PF_KTHREAD | PF_IO_WORKER) ? SYSCALL_NONE : user_syscall(regs);
	bool floats = SYSCALL_STACK_FLOATS && syscall != SYSCALL_NONE;
	/* Calls from one place in a program mostly take one way through the kernel. */
	__u64 site =
		record_mix(control.epoch * 2 + use, floats ? regs->sp % RECORD_PAGE_SIZE : depth);
	return site_of(record_mix(site, syscall), floats ? MEMO_FLOATS : 0);
}

/*
 * The running thread's kernel stack, for a tracepoint program. For a wake, work->by_thread then
 * says whether it is the thread's own work.
 */
static __always_inline __u64 current_kernel_stack(const struct outlet *out, void *ctx,
						  struct task_struct *task,
						  const struct pt_regs *regs, enum stack_use use)
{
	struct workspace *work = out->work;
	__u64 bottom = address_of(ctx), top = address_of(regs);
	__u64 site, doubted = 0;
	if (top - bottom <= KERNEL_STACK_SIZE) {
		site = kernel_site(task, regs, top - bottom, use);
	} else {
		/* This is an interrupt's own stack. Its top is nearly always this page's end. */
		top = (bottom | (RECORD_PAGE_SIZE - 1)) + 1;
		site = site_of(record_mix(control.epoch * 2 + use, bottom), MEMO_OF_INTERRUPT);
	}
	__u32 set = kernel_set_of(site), way;
	for (way = 0; way < KERNEL_MEMO_WAYS; way++) {
		__u32 index = set * KERNEL_MEMO_WAYS + way;
		if (work->kernel_sites[set][way] != site ||
		    !kernel_memo_matches(out->cpu, index, bottom, top))
			continue;
		struct kernel_memo *memo = kernel_memo_at(work, index);
		if (++memo->hits % SPOT_CHECK_EVERY == 0) {
			doubted = memo->key;
			break;
		}
		work->by_thread = memo->by_thread;
		return memo->key;
	}

	__u64 key = walk_kernel_stack(out, ctx, use);
	if (key < RECORD_FIRST_KEY || key == doubted)
		return key;
	if (doubted) {
		work->kernel_sites[bounded(set, KERNEL_MEMO_SETS)][bounded(way, KERNEL_MEMO_WAYS)] =
			0;
		struct record_counters *mine = counters_of(out->cpu);
		if (mine)
			mine->wrong_kernel_stacks++;
	}
	if (!(site & MEMO_OF_INTERRUPT) || ends_in_handler(work))
		kernel_memo_store(out->cpu, site, key, bottom, top);
	return key;
}
