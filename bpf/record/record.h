/*
 * What the recorder's BPF programs and their loader share: the messages in the rings, and the
 * tables that both sides read.
 *
 * Threads, kernel stacks, user stacks and objects travel as 64-bit keys that BPF computes by
 * itself, so that CPUs share no counter. What a key stands for is sent before its first use.
 */
#pragma once

#include "bpf/types.h"

enum {
	RECORD_COMM_SIZE = 16,
	RECORD_KERNEL_DEPTH = 64,
	RECORD_REGISTERS = 32,
	RECORD_PAGE_SIZE = 4096,
	RECORD_MAX_STACK_SIZE = 128 * 1024,
	RECORD_TOP_SIZE = 16 * 1024,
	RECORD_HISTORY = 16,
	RECORD_PATH_DEPTH = 16,
	RECORD_PATH_PART_SIZE = 108,
	RECORD_MAX_RANGES = 128,
	RECORD_ARGUMENTS_SIZE = 4096,
	RECORD_PROGRAM_SIZE = 64,
	RECORD_MAX_WANTED = 4096,
};

/* Keys below RECORD_FIRST_KEY have these meanings; 0 is none, or the idle task. */
enum {
	RECORD_KEY_LOST = 1,     /* a stack that was given up, or a thread that cannot be named */
	RECORD_KEY_SNAPSHOT = 2, /* the user stack that was sent just before the event */
	RECORD_FIRST_KEY = 4,
};

static inline __u64 record_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 32;
}

/* The top bit is clear, so that a key is never all ones. */
static inline __u64 record_key(__u64 hash)
{
	return record_mix(hash, 0) >> 1 | RECORD_FIRST_KEY;
}

enum record_kind {
	RECORD_SWITCH,
	RECORD_WAKE,
	RECORD_SAMPLE,
	RECORD_THREAD,
	RECORD_GONE,
	RECORD_CYCLE,
	RECORD_KERNEL_STACK,
	RECORD_USER_REGISTERS,
	RECORD_USER_BYTES,
	RECORD_OBJECT,
	RECORD_ARGUMENTS,
	RECORD_TURN,
	RECORD_LIMIT,
	RECORD_THROTTLE,
	RECORD_FAILED_LOCK,
	RECORD_STREAM,
	RECORD_STREAM_EVENT,
	RECORD_CODE, /* This and the next are in bpf/runtimes/interpreter.h. */
	RECORD_INTERPRETED,
	RECORD_GOROUTINE, /* This and the next are in bpf/runtimes/goroutine.h. */
	RECORD_GOROUTINE_STACK,
	RECORD_KINDS,
};

enum record_role {
	RECORD_OUTSIDER,
	RECORD_FOLLOWED,
	RECORD_TARGET
};

struct record_head {
	__u64 time_ns; /* 0: not an event, and taken as soon as its ring gets to it */
	__u8 kind;
	__u8 flags;
	char state;
	__u8 unused;
	__u32 number; /* its meaning is the message's */
};

struct record_stacks {
	__u64 kernel, user, interpreted;
};

enum {
	RECORD_ON_FUTEX = 1,
	RECORD_NEW_THREAD = 2,
	RECORD_MAYBE_INTERRUPT = 4,
	RECORD_DID_IO = 8,
};

/*
 * `object` is the key of what `prev` sleeps on. With RECORD_ON_FUTEX it is the futex's address
 * instead, and head.number is the owner's thread id if the futex is a mutex.
 */
struct record_switch {
	struct record_head head;
	__u64 prev, next;
	struct record_stacks stacks;
	__u64 object;
};

/* A wake, or a sample of `thread`. */
struct record_wake {
	struct record_head head;
	__u64 thread, wakee;
	struct record_stacks stacks;
};

struct record_identity {
	__u64 key;
	__u32 pid, tid; /* in the recorder's namespace */
	char comm[RECORD_COMM_SIZE];
};

enum {
	RECORD_KERNEL_THREAD = 1,
	RECORD_FORKED = 2,
	RECORD_EXECED = 4,
	RECORD_AFTER_LOSS = 8, /* events of this thread were dropped since its last one */
};

/* Introduces a thread, or says that it has changed. head.number is its enum record_role. */
struct record_thread {
	struct record_head head;
	struct record_identity identity;
	__u64 parent;
	__u32 parent_pid;
	__u32 inner_pid, inner_tid; /* in the thread's own namespace */
	__u32 unused;
	__u64 start_stack; /* tells one exec of a process from another */
	__u64 program;     /* see record_program_key() */
};

/* Forks share this, and so find their parent's interpreter. Another exec all but never does. */
static inline __u64 record_program_key(__u64 start_stack, __u64 end_code)
{
	return record_key(record_mix(record_mix(0, start_stack), end_code));
}

/* Follows the message of an exec. head.number counts the bytes, which hold NULs between words. */
struct record_arguments {
	struct record_head head;
	__u64 thread;
	__u64 folder_inode; /* of its working folder */
	char program[RECORD_PROGRAM_SIZE];
	char bytes[RECORD_ARGUMENTS_SIZE];
};

/* An outsider had this ring's CPU until `end_ns`. head.flags may have RECORD_KERNEL_THREAD. */
struct record_turn {
	struct record_head head;
	__u64 end_ns;
	struct record_identity identity;
};

enum record_limit_value {
	RECORD_QUOTA_NS,
	RECORD_PERIOD_NS,
	RECORD_READ_BYTES,
	RECORD_WRITE_BYTES,
	RECORD_READS,
	RECORD_WRITES,
	RECORD_LIMIT_VALUES,
};

/* A cgroup and its limits. head.number counts the parts of its path, which come innermost first. */
struct record_limit {
	struct record_head head;
	__u64 key;
	__u64 values[RECORD_LIMIT_VALUES];
	char parts[RECORD_PATH_DEPTH][RECORD_PATH_PART_SIZE];
};

/* As struct capture_throttle, with keys. */
struct record_throttle {
	struct record_head head;
	__u64 thread, limit;
	__u64 from_ns, to_ns;
};

/* What a thread waits for, in a form by which its holders can be found. See holds.bpf.h. */
struct record_hold {
	__u64 key; /* 0 if there is none */
	/* These two stand in, in this order, if no open file has the key. */
	__u64 fallback_key;
	__u32 fallback_pid;
	__u32 number; /* for the capture; the drain fills it in */
};

/* The sleep that the thread has just begun follows a failed lock call. */
struct record_failed_lock {
	struct record_head head;
	__u64 thread, object;
	struct record_hold hold;
};

/* What the iterator over open files writes for a process that has a wanted key. */
struct record_holder {
	__u64 key;
	__u32 pid, parent_pid;
};

/* A process or a thread is wanted under this key, in order to be followed. */
static inline __u64 record_follow_key(__u32 id, bool of_process)
{
	return (__u64)id << 1 | of_process;
}

/* A thread has ended. */
struct record_gone {
	struct record_head head;
	__u64 key;
};

/* One stay off the CPU of a thread that was not traced then. Times that were not seen are 0. */
struct record_cycle {
	__u64 out_ns, wake_ns, in_ns;
	char state;      /* 'N': not started */
	__u8 has_stacks; /* without it, what follows is stale */
	__u8 wake_flags;
	__u8 waker_flags;
	__u32 unused;
	__u64 stack, wake_stack;
	struct record_identity waker;
};

/* A cycle from the history of the thread `key`, which is sent when that is first followed. */
struct record_earlier_cycle {
	struct record_head head;
	__u64 key;
	struct record_cycle cycle;
};

/* Says what a key stands for. head.number counts the addresses. */
struct record_kernel_stack {
	struct record_head head;
	__u64 key;
	__u64 addresses[RECORD_KERNEL_DEPTH];
};

/* Where a thread stands in user space. Registers are in DWARF's order. */
struct record_user_state {
	__u64 pc, sp;
	__u64 site;      /* a hash of pc, sp and the program, under which stacks are remembered */
	__u64 stack_top; /* 0 if unknown */
	__u64 in_syscall;
	__u64 registers[RECORD_REGISTERS];
};

/* Where a snapshot ends. The top of a coroutine's or a goroutine's stack is not known. */
static inline __u64 record_stack_end(__u64 sp, __u64 top)
{
	if (!top)
		return sp + RECORD_MAX_STACK_SIZE / 4;
	return top - sp < RECORD_MAX_STACK_SIZE ? top : sp + RECORD_MAX_STACK_SIZE;
}

/*
 * Of a stack that is larger than that, the snapshot also has the top, where it begins: or 0. One
 * frame may be most of it, as where Ruby makes room for its own frames.
 */
static inline __u64 record_stack_top_start(__u64 sp, __u64 top)
{
	return top && top - sp > RECORD_MAX_STACK_SIZE + RECORD_TOP_SIZE ? top - RECORD_TOP_SIZE
									 : 0;
}

/* Begins a snapshot. Its bytes follow. */
struct record_user_registers {
	struct record_head head;
	struct record_user_state user;
};

/* A piece of a snapshot. head.number counts the bytes. */
struct record_user_bytes {
	struct record_head head;
	__u64 address;
	__u8 bytes[];
};

enum record_object_kind {
	RECORD_PATH,
	RECORD_PIPE,
	RECORD_SOCKET,
	RECORD_ANONYMOUS, /* a timerfd, an eventfd or the like: they all share one inode */
	RECORD_FUTEXES,   /* those of one futex_waitv call */
};

enum {
	RECORD_MAX_FUTEXES = 4 /* of one call; the rest are only counted */
};

/* The kernel's struct futex_waitv. */
struct record_futex {
	__u64 expected, address, flags;
};

enum record_socket_side {
	RECORD_CONNECTED,
	RECORD_ACCEPTED,
	RECORD_LISTENING,
	RECORD_CONNECTING, /* its connection is still being made */
	RECORD_UNBOUND,    /* it has no peer, and got its port only by sending */
};

/*
 * What a thread sleeps on. head.flags is its enum record_object_kind. head.number counts the
 * futexes, or the parts of the path, which come innermost first.
 */
struct record_object {
	struct record_head head;
	__u64 key, inode;
	__u16 family, protocol;
	__u16 local_port, peer_port;
	__u8 peer_address[16];
	__u32 peer_pid;
	__u32 pid, fd; /* by which an anonymous file was reached */
	__u8 rooted;   /* the parts reach the root of a mount tree */
	__u8 side;
	union {
		char parts[RECORD_PATH_DEPTH][RECORD_PATH_PART_SIZE];
		struct record_futex futexes[RECORD_MAX_FUTEXES];
	};
};

/* Says what a socket's number stands for. head.number counts the bytes of a unix socket's path. */
struct record_socket {
	struct record_head head;
	__u32 socket, tag, peer_pid;
	__u16 family, side, local_port, peer_port;
	__u32 unused;
	__u64 bytes_read, bytes_sent;
	__u8 local_address[16], peer_address[16];
	char path[RECORD_PATH_PART_SIZE];
};

/* These two enums are as in capture/records.h. */
enum {
	RECORD_READ,
	RECORD_SENT,
	RECORD_CONNECTION,
	RECORD_QUEUE,
	RECORD_OPEN,
	RECORD_ARRIVED,
};

enum {
	RECORD_MORE_TO_READ = 1,
	RECORD_FULL = 2,
	RECORD_FROM_THE_START = 4,
	RECORD_AT_THE_END = 8,
};

/* As struct capture_socket_event, with keys for threads, and head.number for `count`. */
struct record_socket_event {
	struct record_head head;
	__u64 thread;
	__u32 socket, tag, what, unused;
};

/* What the iterator over sockets writes. */
struct record_socket_census {
	struct record_socket socket;
	struct record_socket_event event;
};

/* How many bytes of a futex_waitv call's list are kept. */
static inline __u64 record_futexes_size(__u32 count)
{
	return (count < RECORD_MAX_FUTEXES ? count : RECORD_MAX_FUTEXES) *
	       sizeof(struct record_futex);
}

static inline __u64 record_futexes_key(const struct record_object *object, __u64 seed)
{
	__u64 hash = record_mix(seed, object->head.number);
	for (__u32 i = 0; i < RECORD_MAX_FUTEXES && i < object->head.number; i++)
		hash = record_mix(hash, object->futexes[i].address);
	return record_key(hash);
}

/* What the task iterator writes for each traced thread. */
struct record_census {
	struct record_thread thread; /* its state is the thread's, 0 if on a CPU */
	struct record_kernel_stack kernel;
	struct record_user_state user; /* pc is 0 if it has no user stack */
	struct record_object object;   /* key is 0 if none */
	__u64 futex, futex_operation, futex_expected;
	__u64 futex_list, futex_count; /* of futex_waitv; the recorder reads the list */
	__u64 poll_list;               /* of a poll of one file, if BPF does not know which */
	__u64 thread_pointer;
	__u64 switches; /* the kernel's count of its switch-outs */
	struct record_hold hold;
	/* Only with RECORD_PASS_FOLLOW. The oldest comes first. */
	struct record_cycle history[RECORD_HISTORY];
};

/* What the recorder has read from a `poll_list`. It holds while the count of switches does. */
struct record_polled {
	__u64 switches, fd;
};

enum {
	RECORD_MUTEX_WORDS = 4
};

/* Whether a futex call is one that glibc makes for a contended mutex. */
static inline bool record_may_be_mutex(__u32 operation, __u32 expected)
{
	enum {
		WAIT = 0,
		LOCK_PI = 6,
		WAIT_BITSET = 9,
		LOCK_PI2 = 13,
		CONTENDED = 2
	};
	operation &= 0x7f;
	if (operation == WAIT || operation == WAIT_BITSET)
		return expected == CONTENDED || expected >> 31; /* the latter if it is robust */
	return operation == LOCK_PI || operation == LOCK_PI2;
}

/* The owner of the pthread mutex that begins with `words`, or 0 if this is no held mutex. */
static inline __u32 record_mutex_owner(const __u32 *words)
{
	enum {
		LOCK,
		COUNT,
		OWNER,
		USERS,
		LARGEST_ID = 1 << 22
	};
	bool held = words[LOCK] == 2 || (words[LOCK] & 0x3fffffff) == words[OWNER];
	bool sane = words[OWNER] <= LARGEST_ID && words[USERS] - 1 < LARGEST_ID &&
		    words[COUNT] < LARGEST_ID;
	return held && sane ? words[OWNER] : 0;
}

enum record_pass {
	RECORD_PASS_ENROL,
	RECORD_PASS_LIST,
	RECORD_PASS_SNAPSHOT,
	/* long sleeps that it has not reported yet, and that may have a holder */
	RECORD_PASS_HOLDS,
	RECORD_PASS_FOLLOW, /* wanted outsiders, which are followed from then on */
};

/*
 * A remembered user stack. BPF lays the registers and then each run of stack bytes end to end,
 * hashes the words that `slots` lists, and has found this stack if that gives `key`. The recorder
 * rewrites entries without a lock: a torn one cannot give the key.
 */
enum {
	RECORD_MEMO_SETS = 2048,
	RECORD_MEMO_WAYS = 8,
	RECORD_MEMO_RUNS = 6,
	RECORD_MEMO_SLOTS = 226,
	RECORD_MEMO_WORDS = 2048,
};

struct record_memo {
	__u64 key;
	__u16 slot_count;
	__u8 run_count;
	__u8 needs_registers : 1;
	__u8 is_interpreting : 1; /* it passes through an interpreter, or may if it is cut */
	struct {
		__u32 offset, size; /* from sp, in bytes */
	} runs[RECORD_MEMO_RUNS];
	__u16 slots[RECORD_MEMO_SLOTS];
};

struct record_memo_set {
	__u32 tags[RECORD_MEMO_WAYS];
};

static inline __u32 record_memo_set_of(__u64 site)
{
	return site % RECORD_MEMO_SETS;
}

static inline __u32 record_memo_tag_of(__u64 site)
{
	return site >> 32 | 1;
}

/* Kernel text with a meaning for wakes, sorted by address. */
enum record_range_role {
	RECORD_PLAIN,
	RECORD_IRQ_ENTRY,
	RECORD_OWN_WORK,
	RECORD_TIMER_FN
};

struct record_range {
	__u64 start, end;
	__u64 role;
};

/* One for each CPU, a cache line apart. */
struct record_counters {
	__u64 lost_events;
	__u64 wrong_kernel_stacks; /* remembered ones that failed a spot check */
	__u64 unused[14];
};

/* Fixed before the programs load. */
struct record_settings {
	bool wakes, follow, objects, preempt_stacks;
	bool user_stacks, kernel_stacks, interpreters;
	bool culprits;           /* look for programs, holders, limits and the turns of outsiders */
	bool arguments;          /* send the arguments of new programs */
	bool file_locks;         /* the kernel has them, and their tracepoints */
	bool recheck_targets;    /* the target is a cgroup, which threads enter and leave */
	bool switch_has_state;   /* sched_switch has a fourth argument */
	bool spares_short_waits; /* no user stack for their wakes, nor for any preemption */
	bool lockless_storage;   /* task storage may be made under the scheduler's locks */
	__u32 cpus;              /* that the machine could have */
	__u32 wakeup_size;       /* the reader is woken once this many bytes wait in a ring */
	__u64 pressure_size;     /* snapshots are given up while more than this wait */
};

/* Changed by the recorder while the programs run. */
struct record_control {
	__u32 recording;
	__u32 pass;
	__u32 unenrolled; /* set by BPF when a thread got no storage: the recorder must try again */
	__u32 socket_flags;     /* RECORD_FROM_THE_START or RECORD_AT_THE_END, for those censuses */
	__u32 renewals, unused; /* when the first changes, each socket is told of again */
	__u64 epoch; /* seeds the keys of all but user stacks; a new one has all sent again */
	__u64 long_before_ns; /* for RECORD_PASS_HOLDS, a sleep is long if it began before this */
	__u64 has_interpreters;
	__u64 has_ranges; /* false if kernel addresses are hidden */
	struct record_range ranges[RECORD_MAX_RANGES];
};
