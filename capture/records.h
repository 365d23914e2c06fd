/*
 * The records of a capture, as the recorder makes them and the reader returns them.
 *
 * Strings, files, frames, stacks, objects, threads, processes and cgroups each have ids that count
 * from 1 in order of definition; 0 means none (for a string, the empty one; for a thread, the idle
 * task). A definition comes before its first use. The one exception is CAPTURE_NAMES: a symbolized
 * capture has all of them first, ahead of the frames that they name.
 *
 * Times are CLOCK_MONOTONIC nanoseconds, and events are in time order except for CAPTURE_PAST ones.
 * Pointers in a record are borrowed, and valid until the next record.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	CAPTURE_MAX_STACK_FRAMES = 1024,
	CAPTURE_MAX_INLINE_DEPTH = 64,
	CAPTURE_MAX_BUILD_ID = 32,
	CAPTURE_MAX_ARGUMENTS = 1024,
};

/* The numbers of every enum and flag here are part of the file format. */
enum capture_type {
	CAPTURE_INFO = 1,
	CAPTURE_STRING = 2,
	CAPTURE_FILE = 3,
	CAPTURE_FRAME = 4,
	CAPTURE_STACK = 5,
	CAPTURE_SAVED_NAME = 6,
	CAPTURE_NAMES = 7,
	CAPTURE_OBJECT = 8,
	CAPTURE_THREAD = 9,
	CAPTURE_SWITCH = 10,
	CAPTURE_WAKE = 11,
	CAPTURE_SAMPLE = 12,
	CAPTURE_LOST = 13,
	CAPTURE_PROGRESS = 14,
	CAPTURE_END = 15,
	CAPTURE_PROCESS = 16,
	CAPTURE_CGROUP = 17,
	CAPTURE_HOLDER = 18,
	CAPTURE_HELD_WAIT = 19,
	CAPTURE_THROTTLE = 20,
	CAPTURE_TITLE = 21,
	CAPTURE_TURN = 22,
	CAPTURE_SOCKET = 23,
	CAPTURE_SOCKET_EVENT = 24,
	CAPTURE_GOROUTINE = 25,
};

enum capture_info_flag {
	CAPTURE_KERNEL_HIDDEN = 1,  /* /proc/kallsyms showed no addresses */
	CAPTURE_OF_COMMAND = 2,     /* the target was `-- COMMAND` */
	CAPTURE_HAS_SOCKETS = 4,    /* the target's sockets were watched */
	CAPTURE_HAS_GOROUTINES = 8, /* so were its goroutines, if it had any */
};

/* Once, before all else but names. */
struct capture_info {
	const char *recorder_version, *host, *kernel_release, *machine;
	const char *target; /* for people: "pid 812", or the command's name */
	uint64_t start_ns;
	uint64_t start_realtime_ns;
	uint32_t cpus, sample_hz, flags;
};

struct capture_string {
	uint32_t id;
	const char *text;
};

enum capture_file_kind {
	CAPTURE_FILE_ELF = 0, /* addresses are the file's own virtual ones, as nm prints them */
	CAPTURE_FILE_UNREAD =
		1, /* an ELF file that could not be opened: addresses are file offsets */
	CAPTURE_FILE_KERNEL = 2, /* the kernel and its modules: addresses as they ran */
	CAPTURE_FILE_VDSO = 3,   /* addresses as for ELF */
	CAPTURE_FILE_JIT = 4,    /* one process's anonymous code: addresses as they ran */
};

struct capture_file {
	uint32_t id;
	enum capture_file_kind kind;
	const char *path; /* as the process saw it; for JIT code, its perf map's */
	uint8_t build_id[CAPTURE_MAX_BUILD_ID];
	uint32_t build_id_size;
	uint64_t size, mtime_ns; /* identify a file that has no build id; 0 if unknown */
	uint32_t pid;            /* JIT code only */
	/* For an interpreter, its version; for interpreted code, its language. It may be NULL. */
	const char *runtime;
};

struct capture_frame {
	uint32_t id;
	uint32_t file;     /* 0: in no known mapping */
	uint64_t address;  /* inside the instruction: a return address has had 1 taken off */
	uint64_t function; /* the start of its function where CFI tells, else 0 */
};

struct capture_stack {
	uint32_t id;
	bool truncated; /* the root is missing; with no frames, the whole stack is */
	uint32_t count;
	const uint32_t *frames; /* leaf first; a stack is all user or all kernel */
};

/*
 * A symbol that only the recorder could see (kernel, vdso, JIT), not demangled. It follows its
 * frame, for JIT code perhaps much later, and replaces an earlier one; an empty name withdraws it.
 */
struct capture_saved_name {
	uint32_t frame;
	const char *name;
	uint64_t offset;    /* of the frame's address in the symbol */
	const char *source; /* the path of interpreted code; may be NULL */
	uint32_t line;
};

struct capture_name {
	const char *function; /* demangled, with no argument list; or "[libfoo.so+0x1a40]" */
	const char *source;   /* "file.c:12" if every verb is to show it, else "" */
	const char *line; /* the same where `source` is "", to be shown on request; may be NULL */
	bool in_library;  /* its source file is part of a system library or a toolchain */
};

/* The symbolizer's answer for one frame. */
struct capture_names {
	uint32_t frame;
	bool unnamed; /* the one entry is a placeholder in brackets */
	uint32_t count;
	const struct capture_name *names; /* innermost inlined function first; at least one */
};

/* Whether `line` or `in_library` says anything of any of them. */
static inline bool capture_names_have_lines(const struct capture_names *names)
{
	for (uint32_t i = 0; i < names->count; i++)
		if (names->names[i].in_library || (names->names[i].line && *names->names[i].line))
			return true;
	return false;
}

enum capture_object_kind {
	CAPTURE_OBJECT_FILE = 0,   /* "/var/lib/db/wal" */
	CAPTURE_OBJECT_PIPE = 1,   /* "pipe:[4711]" */
	CAPTURE_OBJECT_SOCKET = 2, /* "tcp [from ]127.0.0.1:5432", "unix listening on /run/db" */
	CAPTURE_OBJECT_FUTEX = 3,  /* "0x55d0c0004040" */
	CAPTURE_OBJECT_MUTEX = 4,  /* a futex that reads as a held pthread mutex */
	CAPTURE_OBJECT_OTHER = 5,  /* "[eventpoll]" */
};

/* Something that a thread slept on. */
struct capture_object {
	uint32_t id;
	enum capture_object_kind kind;
	const char *name;
};

enum capture_role {
	CAPTURE_NAMED = 0,    /* only named, as a waker or as holder of a CPU: it has no timeline */
	CAPTURE_FOLLOWED = 1, /* traced to explain the waits of others */
	CAPTURE_TARGET = 2,
};

enum capture_thread_flag {
	CAPTURE_KERNEL_THREAD = 1,
	CAPTURE_COMMAND_THREAD = 2, /* the first thread of `-- COMMAND` */
	CAPTURE_AFTER_EXEC = 4,     /* this record marks an exec */
};

/*
 * Defines a thread, or restates it when its name, ids or role change. A role only rises, but for a
 * target that leaves the cgroup and is followed from then on.
 */
struct capture_thread {
	uint32_t id;
	uint32_t pid, tid; /* in the recorder's pid namespace; 0 outside it */
	uint32_t parent;   /* the thread that forked it, if that was seen */
	uint32_t name;     /* a string */
	enum capture_role role;
	uint32_t flags;
	uint32_t process;    /* 0 for a kernel thread, or if it is not known */
	uint32_t whole_name; /* a string, if a runtime has more of `name` than the kernel keeps */
};

enum capture_process_flag {
	CAPTURE_FORKED = 1, /* it has run no program since its fork, and is like its parent */
	CAPTURE_ALL_ARGUMENTS = 2, /* the arguments are not only those that name files */
};

/*
 * One process, from its fork or exec to its next exec or its end. The recorder learns the details a
 * little later than the ids, and then restates it. The last statement holds for its whole life.
 */
struct capture_process {
	uint32_t id;
	uint32_t pid;
	uint32_t parent;          /* a process */
	uint32_t cgroup, program; /* strings: a path, and a name without a folder */
	uint32_t flags;
	uint32_t argument_count;
	const uint32_t *arguments; /* strings */
};

/* The title that a process had at the record's time, which may be earlier than the last event's. */
struct capture_title {
	uint32_t process;
	uint32_t title; /* a string */
};

/* A cgroup with the limits on one resource. A limit of 0 is none. */
struct capture_cgroup {
	uint32_t id;
	const char *path; /* from the root of its hierarchy */
	uint64_t quota_ns, period_ns;
	uint64_t read_bytes, write_bytes, reads, writes; /* each a second */
};

/*
 * A cgroup's limit held a thread back. For a CPU quota, the record comes just before the switch
 * that ends the wait for a CPU, and again with no end just after one that starts it. For an I/O
 * limit, it comes just after the switch that starts the sleep, and has no times.
 */
struct capture_throttle {
	uint32_t thread, cgroup;
	uint64_t from_ns, to_ns;
};

enum capture_held_wait_flag {
	/* The thread sleeps after a failed lock call, and not in one. `object` is that lock's. */
	CAPTURE_AFTER_FAILED_LOCK = 1,
};

/*
 * The sleep that the thread was in at the record's time waited for something that another process
 * can hold. `hold` is a number for that, which CAPTURE_HOLDER records refer to, earlier or later.
 */
struct capture_held_wait {
	uint32_t thread, hold, object, flags;
};

/* One of the processes that had a hold. `tid` is 0 unless the very thread is known. */
struct capture_holder {
	uint32_t hold, pid, tid;
};

/*
 * A thread that is not traced had the CPU until the record's time, and gave it to another such.
 * This is only recorded if a traced thread was waiting, and comes before the switch that ends that
 * wait.
 */
struct capture_turn {
	uint32_t cpu, thread;
};

enum capture_socket_side {
	CAPTURE_CONNECTED = 0, /* the client's end */
	CAPTURE_ACCEPTED = 1,
	CAPTURE_LISTENING = 2,
};

/*
 * A TCP socket, or a unix one if both ports are 0. Its number is any that no other living socket
 * has. It may be restated with the same tag, and then perhaps with another number.
 */
struct capture_socket {
	uint32_t number, side;
	uint32_t tag; /* as in the CAPTURE_CONNECTION event that told of it, if any did */
	const char *local, *peer; /* an IP address, or the path that a unix server bound, or "" */
	uint32_t local_port, peer_port, peer_pid;
	uint64_t bytes_read, bytes_sent; /* TCP: before its next event, since it was connected */
};

/* This is set in a number that was made from a tag, as those of a census are. */
#define CAPTURE_SOCKET_ALIAS (UINT32_C(1) << 31)

enum capture_socket_what {
	CAPTURE_READ = 0,
	CAPTURE_SENT = 1,
	CAPTURE_CONNECTION = 2, /* has joined a listener's queue, which then has `count` */
	CAPTURE_QUEUE = 3,      /* a listener has `count` connections that it has not accepted */
	CAPTURE_OPEN = 4,       /* a census found it open; with unread data if `count` is not 0 */
	/* The oldest data that is now unread. `thread` sent it, if it is a local answer. */
	CAPTURE_ARRIVED = 5,
};

enum capture_socket_flag {
	CAPTURE_MORE_TO_READ = 1,
	CAPTURE_FULL = 2,           /* the send left no room for another */
	CAPTURE_FROM_THE_START = 4, /* the data or the queue was there when the recording began */
	CAPTURE_AT_THE_END = 8,     /* this is from the last census */
};

/* These may come a little out of order. */
struct capture_socket_event {
	uint32_t socket, what, thread;
	uint32_t count; /* bytes, or connections */
	uint32_t flags;
	uint32_t tag; /* of a new connection */
};

struct capture_stacks {
	uint32_t kernel, user;
	uint32_t runtime; /* `user` with interpreted frames in place of the interpreter's, or 0 */
};

static inline uint32_t capture_user_stack(struct capture_stacks stacks, bool native)
{
	return native || !stacks.runtime ? stacks.user : stacks.runtime;
}

enum capture_event_flag {
	/*
	 * Back-dated: the state in which the start of the recording found a thread (a switch at
	 * start_ns), or what a thread did before it was followed. Such events come in time order
	 * before any other of that thread, tell nothing about a CPU, and touch one timeline only:
	 * the woken thread's, or that of whichever of prev and next is not 0.
	 */
	CAPTURE_PAST = 1,
	CAPTURE_NEW_THREAD = 2,    /* a wake: sched_wakeup_new */
	CAPTURE_WAKER_UNKNOWN = 4, /* a wake that may have been an interrupt: no stack tells */
	CAPTURE_DID_IO = 8, /* a switch: prev has read or written data since its last sleep */
};

/* Recorded when prev or next is traced. State, stacks and object are prev's, if it is traced. */
struct capture_switch {
	uint32_t cpu, flags;
	uint32_t prev, next;
	char state; /* a ps letter: R if preempted, X if dead, else S, D, I, T, t or P */
	struct capture_stacks stacks;
	uint32_t object;
	uint32_t owner_tid; /* of a CAPTURE_OBJECT_MUTEX, when the sleep began */
};

/* Recorded when wakee is traced. In an interrupt, waker is whoever it landed on, or 0. */
struct capture_wake {
	uint32_t cpu, flags;
	uint32_t waker, wakee;
	struct capture_stacks stacks;
};

struct capture_sample {
	uint32_t cpu, thread;
	struct capture_stacks stacks;
};

enum capture_goroutine_what {
	CAPTURE_RUNS = 0,
	CAPTURE_PARKS = 1,
	CAPTURE_IS_WOKEN = 2,
	CAPTURE_IS_BORN = 3,
	CAPTURE_ENDS = 4,
};

/*
 * Go's scheduler, on `thread`, has done this with a goroutine of that thread's process. With
 * CAPTURE_PAST a census found it so, which holds only if there has been no other record of it.
 */
struct capture_goroutine {
	uint64_t number;
	uint32_t what, thread, cpu;
	uint32_t stack;  /* where it parks, or where it is woken or started from */
	uint32_t object; /* the runtime's lock on what it parks for */
	uint32_t flags;
};

/*
 * With a thread: nothing is known of it from its last event until its next. With thread 0: `count`
 * more events were dropped by now. The threads hit get their own records later, so in a capture
 * with no CAPTURE_END, a span that is open at the end and began before this is not to be trusted.
 */
struct capture_lost {
	uint32_t thread;
	uint64_t count;
};

/* The recording stopped at time_ns. */
struct capture_end {
	uint64_t events, lost_events;
	uint64_t user_stacks, whole_user_stacks;
	uint64_t lost_stacks;   /* given up to keep events */
	uint64_t lost_mappings; /* side-band records dropped */
};

struct capture_record {
	enum capture_type type;
	uint64_t time_ns; /* if its type is timed; CAPTURE_PROGRESS says: complete up to here */
	union {
		struct capture_info info;
		struct capture_string string;
		struct capture_file file;
		struct capture_frame frame;
		struct capture_stack stack;
		struct capture_saved_name saved_name;
		struct capture_names names;
		struct capture_object object;
		struct capture_thread thread;
		struct capture_switch sched_switch;
		struct capture_wake wake;
		struct capture_sample sample;
		struct capture_lost lost;
		struct capture_end end;
		struct capture_process process;
		struct capture_cgroup cgroup;
		struct capture_holder holder;
		struct capture_held_wait held_wait;
		struct capture_throttle throttle;
		struct capture_title title;
		struct capture_turn turn;
		struct capture_socket socket;
		struct capture_socket_event socket_event;
		struct capture_goroutine goroutine;
	};
};
