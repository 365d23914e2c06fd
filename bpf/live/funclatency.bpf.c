/*
 * Times calls. A return finds its entry by thread, function and stack pointer, so recursion,
 * longjmp, coroutines and return probes that the kernel drops cannot pair the wrong two.
 *
 * The programs here are patterns: collectors/funclatency/probes.c loads a copy for each way to
 * attach.
 */
#include "bpf/live/funclatency.h"
#include "bpf/live/live.bpf.h"

#define CALL_SETS 16384
#define CALLS_PER_SET 8
#define X86_COMPAT_CODE_SEGMENT 0x23
/* The low bits of a call's key. */
#define KEY_USED 1ULL
#define KEY_JUMPING 2ULL
/* What the program of a session tells the kernel at an entry. */
#define SESSION_PROBE_RETURN 0
#define SESSION_LEAVE_ALONE 1

const volatile __u64 unit_ns = 1;
const volatile bool keyed = false, user_functions = false;

static const struct latency_histogram empty_histogram;

struct call {
	__u64 key; /* 0 if free */
	__u64 start_ns;
};

struct call_set {
	struct call calls[CALLS_PER_SET];
};

/*
 * Calls in progress. Unlike a hash map this takes no lock and no memory, so any function can be
 * traced, and calls that never return make way for new ones.
 */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, CALL_SETS);
	__type(key, __u32);
	__type(value, struct call_set);
} call_sets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct latency_totals);
} totals SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, LATENCY_MAX_HISTOGRAMS);
	__type(key, struct latency_key);
	__type(value, struct latency_histogram);
} histograms SEC(".maps");

/* The verifier allows no arithmetic on a pointer, but takes half of one as a number. */
static __always_inline __u32 low_half(const void *pointer)
{
	__u32 half;
	asm volatile("%0 = %1" : "=w"(half) : "w"((__u32)(__u64)pointer));
	return half;
}

static __always_inline __u64 mix(__u64 value)
{
	value *= 0x9e3779b97f4a7c15ULL;
	return value ^ value >> 32;
}

static __always_inline __u64 call_key(const struct task_struct *task, __u64 cookie, __u64 place)
{
	__u64 thread = (__u64)task->pid << 32 | low_half(task);
	__u64 function = mix(mix(thread) + (__u32)cookie);
	return (mix(function + (cookie & LATENCY_COOKIE_NO_SP ? 0 : place)) & ~KEY_JUMPING) |
	       KEY_USED;
}

static __always_inline struct call_set *set_of(__u64 key)
{
	__u32 index = (key >> 40) % CALL_SETS;
	return bpf_map_lookup_elem(&call_sets, &index);
}

static __always_inline struct latency_totals *own_totals(void)
{
	__u32 zero = 0;
	return bpf_map_lookup_elem(&totals, &zero);
}

/* A free call, one that was abandoned at this very place, or else the oldest. */
static __always_inline struct call *claim(struct call_set *set, __u64 key, bool key_is_unique)
{
	struct call *oldest = set->calls;
	for (int i = 0; i < CALLS_PER_SET; i++) {
		struct call *call = &set->calls[i];
		if (call->key == key
			    ? key_is_unique
			    : !call->key && !__sync_val_compare_and_swap(&call->key, 0, key))
			return call;
		if (call->start_ns < oldest->start_ns)
			oldest = call;
	}
	__u64 evicted = oldest->key;
	return __sync_val_compare_and_swap(&oldest->key, evicted, key) == evicted ? oldest : 0;
}

/* Returns whether the call is a target's. */
static __always_inline bool enter(void *context, __u64 place)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	if (!live_tracing || !(user_functions ? target_selects(task) : target_covers(task)))
		return false;
	__u64 cookie = bpf_get_attach_cookie(context), key = call_key(task, cookie, place);
	struct latency_totals *own = own_totals();
	struct call_set *set = set_of(key);
	if (!own || !set)
		return false;
	__sync_fetch_and_add(&own->entries, 1);
	struct call *call = claim(set, key, place && !(cookie & LATENCY_COOKIE_NO_SP));
	if (call)
		call->start_ns = bpf_ktime_get_ns();
	return true;
}

/* Gives a call another key of the same set, or frees it. Returns whether there was one. */
static __always_inline bool rekey(struct call_set *set, __u64 from, __u64 to)
{
	for (int i = 0; i < CALLS_PER_SET; i++)
		if (set->calls[i].key == from)
			return __sync_val_compare_and_swap(&set->calls[i].key, from, to) == from;
	return false;
}

/* Removes the newest call with this key, and returns its start, or 0. */
static __always_inline __u64 take_start(struct call_set *set, __u64 key)
{
	struct call *newest = 0;
	__u64 start_ns = 0;
	for (int i = 0; i < CALLS_PER_SET; i++) {
		struct call *call = &set->calls[i];
		if (call->key == key && call->start_ns >= start_ns) {
			newest = call;
			start_ns = call->start_ns;
		}
	}
	return newest && __sync_val_compare_and_swap(&newest->key, key, 0) == key ? start_ns : 0;
}

/* Without branches, which would multiply the verifier's work. */
static __always_inline __u32 bucket_of(__u64 value)
{
	__u64 bucket = 0;
	for (__u64 step = 32; step; step /= 2) {
		__u64 high = value >> step;
		barrier_var(high);
		__u64 shift = (-high >> 63) * step;
		value >>= shift;
		bucket += shift;
	}
	barrier_var(bucket);
	return bucket % LATENCY_BUCKETS;
}

static __always_inline struct latency_histogram *histogram_of(const struct task_struct *task,
							      __u32 function)
{
	if (!keyed) {
		struct latency_totals *own = own_totals();
		return own ? &own->histogram : 0;
	}
	struct latency_key key = { function, user_functions ? task_pid(task) : 0 };
	struct latency_histogram *histogram = bpf_map_lookup_elem(&histograms, &key);
	if (histogram)
		return histogram;
	bpf_map_update_elem(&histograms, &key, &empty_histogram, BPF_NOEXIST);
	return bpf_map_lookup_elem(&histograms, &key);
}

static __always_inline int leave(void *context, __u64 place)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	__u64 cookie = bpf_get_attach_cookie(context), key = call_key(task, cookie, place);
	struct call_set *set = set_of(key);
	__u64 start_ns = set && live_tracing ? take_start(set, key) : 0;
	if (!start_ns)
		return 0;
	__s64 ns = (__s64)(bpf_ktime_get_ns() - start_ns);
	struct latency_histogram *histogram = ns < 0 ? 0 : histogram_of(task, (__u32)cookie);
	if (histogram) {
		__sync_fetch_and_add(&histogram->total_ns, ns);
		__sync_fetch_and_add(&histogram->buckets[bucket_of((__u64)ns / unit_ns)], 1);
	}
	return 0;
}

/* The stack pointer as it was at the entry; 0 for 32-bit code, whose returns may pop arguments. */
static __always_inline __u64 entry_sp(const struct pt_regs *registers,
				      __attribute__((unused)) bool returned)
{
#if defined(__TARGET_ARCH_x86)
	if (user_functions && (__u16)registers->cs == X86_COMPAT_CODE_SEGMENT)
		return 0;
	return registers->sp - (returned ? sizeof(long) : 0);
#else
	return registers->sp;
#endif
}

SEC("kprobe")
int probe_entry(struct pt_regs *registers)
{
	enter(registers, entry_sp(registers, false));
	return 0;
}

SEC("kprobe")
int probe_return(struct pt_regs *registers)
{
	return leave(registers, entry_sp(registers, true));
}

/* Runs at both ends of a call. The kernel changes the return address only where this asks it to. */
SEC("kprobe")
int probe_session(struct pt_regs *registers)
{
#if defined(__TARGET_ARCH_x86)
	__u64 here = registers->ip;
#else
	__u64 here = registers->pc;
#endif
	if (here != bpf_get_func_ip(registers))
		return leave(registers, entry_sp(registers, true));
	return enter(registers, entry_sp(registers, false)) ? SESSION_PROBE_RETURN
							    : SESSION_LEAVE_ALONE;
}

/* At every site the stack pointer is what it was at the entry. */
SEC("kprobe")
int probe_site(struct pt_regs *registers)
{
	__u64 cookie = bpf_get_attach_cookie(registers), sp = registers->sp;
	__u64 key = call_key(bpf_get_current_task_btf(), cookie, sp);
	__u32 roles = cookie >> LATENCY_COOKIE_ROLE_SHIFT;
	struct call_set *set = set_of(key);
	if (!set)
		return 0;
	if (!rekey(set, key | KEY_JUMPING, key)) {
		if (roles & SITE_START)
			enter(registers, sp);
		else if (roles & SITE_ARRIVE)
			rekey(set, key, 0);
	}
	if (roles & SITE_JUMP)
		rekey(set, key, key | KEY_JUMPING);
	else if (roles & SITE_RETURN)
		leave(registers, sp);
	return 0;
}

/* For fentry and fexit, whose context lies in the one frame that both run from. */
SEC("kprobe")
int frame_entry(void *context)
{
	enter(context, low_half(context));
	return 0;
}

SEC("kprobe")
int frame_return(void *context)
{
	return leave(context, low_half(context));
}
