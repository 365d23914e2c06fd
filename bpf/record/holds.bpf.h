/*
 * Finds the processes that hold what a thread waits for, where no wake will tell: a file lock, or
 * the far end of a pipe or of a local socket.
 *
 * A hold is named by a key, which can be worked out from either side. The waiter's side gives it
 * for a failed lock call, or when the census finds a long sleep. The recorder puts such keys in the
 * table `wanted`, and runs an iterator over all open files, which works out each file's keys.
 */
#pragma once

#include "bpf/kernel_locks.h"
#include "bpf/record/object.bpf.h"
#include "bpf/record/thread.bpf.h"

enum {
	LOCKS_PER_FILE = 64, /* no more are looked at */
	/* A sleep that begins later than this after a failed lock call is for something else. */
	FAILED_LOCK_MEMORY_NS = 20 * 1000 * 1000,
};

/* What a hold's key is made from, besides an address. For a lock, that is the taker's id. */
enum {
	HOLD_READ_END = -1,
	HOLD_WRITE_END = -2,
	HOLD_SOCKET = -3,
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, RECORD_MAX_WANTED);
	__type(key, __u64);
	__type(value, __u8);
} wanted SEC(".maps");

/*
 * The two programs for lock calls can preempt each other and the scheduler's, so each has its own.
 */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct record_object);
} locked_files SEC(".maps");

static __always_inline __u64 hold_key(__u64 address, __s64 detail)
{
	return record_key(record_mix(record_mix(0, address), detail));
}

static __always_inline void describe_lock(struct record_hold *hold, __u64 lock)
{
	int pid = LOCK_READ(lock, pid);
	hold->key = hold_key((__u64)LOCK_READ(lock, file), pid);
	hold->fallback_key = 0;
	hold->fallback_pid = pid > 0 && target_sees_all_ids() ? pid : 0;
}

static __always_inline __u64 list_of_locks(struct inode *inode, bool by_flock)
{
	struct file_lock_context *locks = BPF_CORE_READ(inode, i_flctx);
	return !locks ? 0 : by_flock ? (__u64)&locks->flc_flock : (__u64)&locks->flc_posix;
}

__noinline int locks_conflict(__u64 lock, __u64 request)
{
	struct file_lock *a = (void *)lock, *b = (void *)request;
	return LOCK_READ(lock, owner) != LOCK_READ(request, owner) &&
	       (LOCK_READ(lock, type) == LOCK_TYPE_WRITE ||
		LOCK_READ(request, type) == LOCK_TYPE_WRITE) &&
	       BPF_CORE_READ(a, fl_start) <= BPF_CORE_READ(b, fl_end) &&
	       BPF_CORE_READ(b, fl_start) <= BPF_CORE_READ(a, fl_end);
}

/* Returns the first lock of a list that stands in the way of a request, or 0. */
__noinline __u64 find_conflict(__u64 list, __u64 request)
{
	__u64 link = kernel_word((void *)list);
	for (int i = 0; i < LOCKS_PER_FILE && link && link != list; i++) {
		if (locks_conflict(link - LOCK_OFFSET(list), request))
			return link - LOCK_OFFSET(list);
		link = kernel_word((void *)link);
	}
	return 0;
}

/* Returns the open file of the first request that waits for a lock, or 0 if none does. */
__noinline __u64 first_waiter(__u64 lock)
{
	__u64 waiters = lock + LOCK_OFFSET(blocked_requests), first = kernel_word((void *)waiters);
	return first == waiters ? 0 : (__u64)LOCK_READ(first - LOCK_OFFSET(blocked_member), file);
}

/*
 * Returns the lock of a list for which a request through `file` waits, or 0. Waiters form a tree
 * under each lock, so one that is not at the top is only placed if a single lock has any.
 */
__noinline __u64 find_awaited_lock(__u64 list, __u64 file)
{
	__u64 link = kernel_word((void *)list), awaited = 0;
	for (int i = 0; i < LOCKS_PER_FILE && link && link != list; i++) {
		__u64 lock = link - LOCK_OFFSET(list), waiter = first_waiter(lock);
		if (waiter == file)
			return lock;
		if (waiter)
			awaited = awaited ? 1 : lock;
		link = kernel_word((void *)link);
	}
	return awaited == 1 ? 0 : awaited;
}

/* Returns the key of a lock of the list that the process `pid` holds through `file`, or 0. */
__noinline __u64 key_of_own_lock(__u64 list, __u64 file, int pid)
{
	__u64 link = kernel_word((void *)list);
	for (int i = 0; i < LOCKS_PER_FILE && link && link != list; i++) {
		__u64 lock = link - LOCK_OFFSET(list);
		if ((__u64)LOCK_READ(lock, file) == file &&
		    (LOCK_READ(lock, flags) & LOCK_OF_OPEN_FILE || LOCK_READ(lock, pid) == pid))
			return hold_key(file, LOCK_READ(lock, pid));
		link = kernel_word((void *)link);
	}
	return 0;
}

static __always_inline __u64 port_key(struct sock *sock, __u16 local_port, __u16 peer_port)
{
	__u64 network = bpf_core_field_exists(sock->__sk_common.skc_net.net)
				? (__u64)BPF_CORE_READ(sock, __sk_common.skc_net.net)
				: 0;
	return hold_key(network, 1ULL << 32 | (__u32)local_port << 16 | peer_port);
}

static __always_inline bool has_local_peer(struct sock *sock)
{
	__u32 peer = BPF_CORE_READ(sock, __sk_common.skc_daddr);
	if (BPF_CORE_READ(sock, __sk_common.skc_family) == AF_INET)
		return (__u8)peer == 127 || peer == BPF_CORE_READ(sock, __sk_common.skc_rcv_saddr);
	__u64 own[2] = { 0 }, other[2] = { 1 };
	if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
		bpf_core_read(own, sizeof(own), &sock->__sk_common.skc_v6_rcv_saddr);
		bpf_core_read(other, sizeof(other), &sock->__sk_common.skc_v6_daddr);
	}
	return own[0] == other[0] && own[1] == other[1];
}

/* A connection that has not been accepted yet has no file at its far end, but its listener has. */
static __always_inline void describe_far_socket(struct record_hold *hold, struct socket *socket)
{
	struct sock *sock = BPF_CORE_READ(socket, sk);
	__u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
	if (family == AF_UNIX && bpf_core_type_exists(struct unix_sock)) {
		struct sock *peer = BPF_CORE_READ((struct unix_sock *)sock, peer);
		hold->key = peer ? hold_key((__u64)peer, HOLD_SOCKET) : 0;
		if (peer && !BPF_CORE_READ(peer, sk_socket))
			hold->fallback_pid =
				target_number_of((__u64)BPF_CORE_READ(sock, sk_peer_pid));
	} else if ((family == AF_INET || family == AF_INET6) &&
		   BPF_CORE_READ(sock, sk_protocol) == PROTOCOL_TCP && has_local_peer(sock)) {
		__u16 peer_port = __builtin_bswap16(BPF_CORE_READ(sock, __sk_common.skc_dport));
		hold->key = port_key(sock, peer_port, BPF_CORE_READ(sock, __sk_common.skc_num));
		hold->fallback_key = port_key(sock, peer_port, 0);
	}
}

static __always_inline bool is_fifo(struct inode *inode)
{
	return (BPF_CORE_READ(inode, i_mode) & FILE_TYPE_BITS) == FILE_TYPE_FIFO;
}

/*
 * Fills in the hold that a thread waits for when it sleeps on a file in the system call `call`. A
 * server that waits for its client's next request waits for none.
 */
__noinline int describe_hold(struct record_hold *hold, __u64 address, long call, bool is_serving)
{
	struct file *file = (void *)address;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	if (!hold)
		return 0;
	if (is_fifo(inode)) {
		bool reads = BPF_CORE_READ(file, f_mode) & FILE_MODE_READ;
		hold->key = hold_key((__u64)inode, reads ? HOLD_WRITE_END : HOLD_READ_END);
	} else if (BPF_CORE_READ(inode, i_sb, s_magic) == SOCKFS_MAGIC) {
		struct socket *socket = BPF_CORE_READ(file, private_data);
		if (!is_serving || BPF_CORE_READ(socket, flags) & SOCKET_HAS_NO_ROOM)
			describe_far_socket(hold, socket);
	} else if (settings.file_locks && (call == SYSCALL_FLOCK || call == SYSCALL_FCNTL)) {
		__u64 lock =
			find_awaited_lock(list_of_locks(inode, call == SYSCALL_FLOCK), address);
		if (lock)
			describe_lock(hold, lock);
	}
	return 0;
}

static __always_inline void report_if_wanted(struct seq_file *out, struct task_struct *task,
					     __u64 key)
{
	if (!key || !bpf_map_lookup_elem(&wanted, &key) || target_is_own(task))
		return;
	struct record_holder holder = { key, task_pid(task), task_pid(task->real_parent) };
	bpf_seq_write(out, &holder, sizeof(holder));
}

SEC("iter/task_file")
int find_holders(struct bpf_iter__task_file *ctx)
{
	struct task_struct *task = ctx->task;
	struct file *file = ctx->file;
	if (!task || !file)
		return 0;
	struct seq_file *out = ctx->meta->seq;
	struct inode *inode = file->f_inode;
	if (settings.file_locks && inode->i_flctx) {
		struct inode *plain = (void *)address_of(inode);
		report_if_wanted(
			out, task,
			key_of_own_lock(list_of_locks(plain, true), address_of(file), task->tgid));
		report_if_wanted(
			out, task,
			key_of_own_lock(list_of_locks(plain, false), address_of(file), task->tgid));
	}
	if ((inode->i_mode & FILE_TYPE_BITS) == FILE_TYPE_FIFO) {
		if (file->f_mode & FILE_MODE_READ)
			report_if_wanted(out, task, hold_key(address_of(inode), HOLD_READ_END));
		if (file->f_mode & FILE_MODE_WRITE)
			report_if_wanted(out, task, hold_key(address_of(inode), HOLD_WRITE_END));
	} else if (inode->i_sb->s_magic == SOCKFS_MAGIC) {
		struct socket *socket = BPF_CORE_READ(file, private_data);
		struct sock *sock = BPF_CORE_READ(socket, sk);
		__u16 peer_port = __builtin_bswap16(BPF_CORE_READ(sock, __sk_common.skc_dport));
		report_if_wanted(out, task,
				 BPF_CORE_READ(sock, sk_protocol) == PROTOCOL_TCP
					 ? port_key(sock, BPF_CORE_READ(sock, __sk_common.skc_num),
						    peer_port)
					 : hold_key((__u64)sock, HOLD_SOCKET));
	}
	return 0;
}

/*
 * Remembers a failed lock call until the thread's next sleep. `ctx` has the inode, request and
 * result.
 */
static __always_inline int on_lock_call(const __u64 *ctx, __u32 by_flock)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);
	__u64 request = address_of((void *)ctx[1]);
	int result = (int)ctx[2];
	if (!is_traced(thread) || !control.recording)
		return 0;
	if (!result && LOCK_READ(request, type) != LOCK_TYPE_UNLOCK)
		thread->failed_lock_ns = 0;
	struct record_object *object = bpf_map_lookup_elem(&locked_files, &by_flock);
	struct outlet out;
	if (result != LOCK_ERROR_BUSY || !object || !outlet_open(&out))
		return 0;

	/* The file is described now, since the thread may close it before it sleeps. */
	struct file *file = LOCK_READ(request, file);
	__u64 key = file_key(task, 0, file);
	if (!was_sent(out.work, key)) {
		describe_file(object, (__u64)file, key);
		if (bpf_ringbuf_output(out.ring, object, sizeof(*object), BPF_RB_NO_WAKEUP))
			return 0;
		mark_sent(out.work, key);
	}
	thread->failed_lock = (struct record_failed_lock){ .head.kind = RECORD_FAILED_LOCK,
							   .thread = thread->identity.key,
							   .object = key };
	__u64 lock =
		find_conflict(list_of_locks((void *)address_of((void *)ctx[0]), by_flock), request);
	if (lock)
		describe_lock(&thread->failed_lock.hold, lock);
	thread->failed_lock_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/posix_lock_inode")
int on_posix_lock(__u64 *ctx)
{
	return on_lock_call(ctx, false);
}

SEC("tp_btf/flock_lock_inode")
int on_flock(__u64 *ctx)
{
	return on_lock_call(ctx, true);
}

/* For a traced thread that has gone to sleep, after the message of that switch. */
static __always_inline void send_failed_lock(const struct outlet *out, struct thread *thread,
					     __u64 now)
{
	bool is_recent = now - thread->failed_lock_ns < FAILED_LOCK_MEMORY_NS;
	thread->failed_lock_ns = 0;
	if (is_recent)
		bpf_ringbuf_output(out->ring, &thread->failed_lock, sizeof(thread->failed_lock),
				   wakeup_flag(out, sizeof(thread->failed_lock)));
}
