/*
 * One CPU's ring and working memory. The programs that use the working memory all run with
 * interrupts off, so they never nest and one copy for each CPU is enough.
 */
#pragma once

#include "bpf/record/record.h"

/* Whether the kernel has bpf_rdonly_cast. See bpf/record/record_older.bpf.c. */
#ifndef DIRECT_READS
#define DIRECT_READS 1
#endif

const volatile struct record_settings settings;
struct record_control control;

enum {
	SENT_KEYS = 4096,
	KERNEL_MEMO_SETS = 256,
	KERNEL_MEMO_WAYS = 4,
	KERNEL_MEMO_SLOTS = 48,
	CPU_TURNS = 64,
	THROTTLE_NOTES = 32,
};

struct kernel_memo {
	__u64 key;
	__u64 outermost; /* the word below the saved user registers */
	__u16 slot_count, word_count;
	__u16 hits;
	__u8 by_thread;
	__u16 slots[KERNEL_MEMO_SLOTS];
	__u64 values[KERNEL_MEMO_SLOTS];
};

/* The state of a cgroup's CPU quota when it throttled a thread. See limits.bpf.h. */
struct throttle_note {
	__u64 group; /* the address of its struct task_group, or 0 */
	__u64 since_ns, period_end_ns;
	__u32 periods;
};

struct workspace {
	__u32 unannounced_size; /* bytes in the ring that the reader has not been woken for */
	__u32 evictions;
	__u64 last_turn_ns;
	__u32 turn_count;
	__u32 has_throttles; /* `throttles` has ever had a note */
	__u64 addresses[RECORD_KERNEL_DEPTH];
	__u32 address_count;
	__u32 by_thread;     /* the verdict on the last wake stack */
	__u32 may_interpret; /* the last user stack may pass through an interpreter */
	__u32 lock_owner; /* who holds the interpreter's lock that the last sleep waits for, or 0 */
	struct record_object object;
	__u64 words[2 * RECORD_MEMO_WORDS]; /* the second half only reassures the verifier */
	__u64 sent[SENT_KEYS];
	__u64 kernel_sites[KERNEL_MEMO_SETS][KERNEL_MEMO_WAYS];
	struct kernel_memo kernel_memos[KERNEL_MEMO_SETS * KERNEL_MEMO_WAYS];
	struct record_turn turns[CPU_TURNS]; /* one that has been sent has no end_ns */
	struct throttle_note throttles[THROTTLE_NOTES];
	struct record_limit limit;
	__u32 socket_counts[4]; /* by the enum numberer of sockets.bpf.h */
};

/* The recorder sizes these three by the number of CPUs. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct workspace);
} workspaces SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct record_counters);
} counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_RINGBUF);
			__uint(max_entries, 65536);
		});
} rings SEC(".maps");

/*
 * Keeps `index` below `limit`, a power of two, in a way that the verifier sees. A comparison will
 * not do: the compiler may test one copy of a value and then use another.
 */
static __always_inline __u64 bounded(__u64 index, __u64 limit)
{
	barrier_var(index);
	return index & (limit - 1);
}

/* What a program needs to send messages. */
struct outlet {
	void *ring;
	struct workspace *work;
	__u32 cpu;
};

static __always_inline struct workspace *workspace_of(__u32 cpu)
{
	return bpf_map_lookup_elem(&workspaces, &cpu);
}

static __always_inline struct record_counters *counters_of(__u32 cpu)
{
	return bpf_map_lookup_elem(&counters, &cpu);
}

static __always_inline bool outlet_open_on(struct outlet *out, __u32 cpu)
{
	out->cpu = cpu;
	out->ring = bpf_map_lookup_elem(&rings, &cpu);
	if (!out->ring)
		return false;
	out->work = workspace_of(cpu);
	return out->work;
}

static __always_inline bool outlet_open(struct outlet *out)
{
	return outlet_open_on(out, bpf_get_smp_processor_id());
}

static __always_inline void count_lost_event(const struct outlet *out)
{
	struct record_counters *mine = counters_of(out->cpu);
	if (mine)
		__sync_fetch_and_add(&mine->lost_events, 1);
}

/* Waking the reader costs far more than a message, so it is done once for many. */
static __always_inline __u64 wakeup_flag(const struct outlet *out, __u32 size)
{
	out->work->unannounced_size += size;
	if (out->work->unannounced_size < settings.wakeup_size)
		return BPF_RB_NO_WAKEUP;
	out->work->unannounced_size = 0;
	return BPF_RB_FORCE_WAKEUP;
}

static __always_inline bool was_sent(const struct workspace *work, __u64 key)
{
	return work->sent[(key >> 8) % SENT_KEYS] == key;
}

static __always_inline void mark_sent(struct workspace *work, __u64 key)
{
	work->sent[(key >> 8) % SENT_KEYS] = key;
}

/* kernel_word() gives any word of kernel memory, or 0. With DIRECT_READS that is a plain load. */
#if DIRECT_READS
extern void *bpf_rdonly_cast(const void *object, __u32 btf_id) __ksym;

static __always_inline __u64 kernel_word(const void *address)
{
	const struct mm_struct *cast =
		bpf_rdonly_cast(address - bpf_core_field_offset(struct mm_struct, start_stack),
				bpf_core_type_id_kernel(struct mm_struct));
	return cast->start_stack;
}
#else
static __always_inline __u64 kernel_word(const void *address)
{
	__u64 word = 0;
	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}
#endif

/* A pointer as a number, which the verifier then lets a program do anything with. */
static __always_inline __u64 address_of(const void *pointer)
{
	/* Of all arithmetic on a pointer, it allows negation, and takes the result for a number. */
	__u64 address = (__u64)pointer;
	asm volatile("%0 = -%0" : "+r"(address));
	return -address;
}
