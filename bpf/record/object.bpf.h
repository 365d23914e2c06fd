/* What a thread sleeps on, from the arguments of its system call: a file, a socket, or a futex. */
#pragma once

#include "bpf/kernel_files.h"
#include "bpf/record/arch.bpf.h"
#include "bpf/record/thread.bpf.h"

#define KERNEL_POINTER(object, field) ((__typeof__((object)->field))kernel_word(&(object)->field))

static __always_inline struct file *file_of(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = task->files->fdt;
	if (fd >= table->max_fds)
		return NULL;
	return (struct file *)kernel_word((void *)address_of(table->fd) + fd * sizeof(void *));
}

static __always_inline __u64 file_key(struct task_struct *task, __u32 fd, struct file *file)
{
	struct inode *inode = KERNEL_POINTER(file, f_inode);
	struct dentry *dentry = KERNEL_POINTER(file, f_path.dentry);
	struct super_block *system = KERNEL_POINTER(inode, i_sb);
	__u64 hash = record_mix(control.epoch, (__u64)inode);
	if (kernel_word(&system->s_magic) == ANON_INODE_FS_MAGIC)
		hash = record_mix(hash, (__u64)task->tgid << 32 | fd);
	else
		hash = record_mix(hash, kernel_word(&inode->i_ino));
	if (kernel_word(&system->s_magic) == SOCKFS_MAGIC) {
		/* A socket is described anew when its state changes, as when it is connected. */
		struct socket *socket = KERNEL_POINTER(file, private_data);
		struct sock *sock = KERNEL_POINTER(socket, sk);
		hash = record_mix(hash, (__u8)kernel_word(&sock->__sk_common.skc_state));
	}
	return record_key(record_mix(hash, kernel_word(&dentry->d_name.hash_len)));
}

static __always_inline void describe_path(struct record_object *object, struct file *file)
{
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
	struct mount *mount =
		(void *)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(struct mount, mnt);
	object->head.flags = RECORD_PATH;
	for (int step = 0; step < 2 * RECORD_PATH_DEPTH; step++) {
		if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
			struct mount *parent = BPF_CORE_READ(mount, mnt_parent);
			object->rooted = parent == mount;
			if (parent == mount)
				return;
			dentry = BPF_CORE_READ(mount, mnt_mountpoint);
			mount = parent;
			continue;
		}
		__u64 count = *(volatile __u32 *)&object->head.number;
		if (count >= RECORD_PATH_DEPTH)
			return;
		bpf_probe_read_kernel_str(object->parts[count], RECORD_PATH_PART_SIZE,
					  BPF_CORE_READ(dentry, d_name.name));
		object->head.number = count + 1;
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
		if (parent == dentry)
			return;
		dentry = parent;
	}
}

/* Copies at most RECORD_PATH_PART_SIZE bytes, and returns how many. `address` may be NULL. */
static __always_inline __u32 read_unix_path(char *path, struct unix_address *address)
{
	if (!address)
		return 0;
	__u64 size = BPF_CORE_READ(address, len) - sizeof(short);
	barrier_var(size);
	if (size > RECORD_PATH_PART_SIZE)
		return 0;
	bpf_probe_read_kernel(path, size,
			      (void *)address + bpf_core_field_offset(struct unix_address, name) +
				      sizeof(short));
	return size;
}

static __always_inline void describe_unix_socket(struct record_object *object, struct sock *sock)
{
	if (!bpf_core_type_exists(struct unix_sock))
		return;
	struct unix_sock *self = (struct unix_sock *)sock;
	struct unix_sock *peer = (struct unix_sock *)BPF_CORE_READ(self, peer);
	struct unix_address *address = BPF_CORE_READ(peer, addr) ?: BPF_CORE_READ(self, addr);
	if (object->side != RECORD_LISTENING)
		object->side =
			address && !BPF_CORE_READ(peer, addr) ? RECORD_ACCEPTED : RECORD_CONNECTED;
	if (peer)
		object->peer_pid = target_number_of((__u64)BPF_CORE_READ(sock, sk_peer_pid));
	object->head.number = read_unix_path(object->parts[0], address);
}

static __always_inline void describe_socket(struct record_object *object, struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock *sock = BPF_CORE_READ(socket, sk);
	object->head.flags = RECORD_SOCKET;
	object->family = BPF_CORE_READ(sock, __sk_common.skc_family);
	object->protocol = BPF_CORE_READ(sock, sk_protocol);
	object->local_port = BPF_CORE_READ(sock, __sk_common.skc_num);
	object->peer_port = BPF_CORE_READ(sock, __sk_common.skc_dport);
	/* An accepted socket inherits its listener's backlog. */
	object->side = BPF_CORE_READ(sock, sk_max_ack_backlog) ? RECORD_ACCEPTED : RECORD_CONNECTED;
	__u8 state = BPF_CORE_READ(sock, __sk_common.skc_state);
	if (state == TCP_LISTEN)
		object->side = RECORD_LISTENING;
	else if (state == TCP_SYN_SENT)
		object->side = RECORD_CONNECTING;
	else if (object->family != AF_UNIX && !object->peer_port)
		object->side = BPF_CORE_READ_BITFIELD_PROBED(sock, sk_userlocks) & SOCKET_WAS_BOUND
				       ? RECORD_LISTENING
				       : RECORD_UNBOUND;
	if (object->family == AF_UNIX)
		describe_unix_socket(object, sock);
	else if (object->family == AF_INET)
		bpf_core_read(object->peer_address, 4, &sock->__sk_common.skc_daddr);
	else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr))
		bpf_core_read(object->peer_address, 16, &sock->__sk_common.skc_v6_daddr);
}

__noinline int describe_file(struct record_object *object, __u64 file_address, __u64 key)
{
	if (!object)
		return 0;
	struct file *file = (struct file *)file_address;
	object->head = (struct record_head){ .kind = RECORD_OBJECT };
	object->key = key;
	object->inode = BPF_CORE_READ(file, f_inode, i_ino);
	object->peer_pid = 0;
	object->rooted = false;
	__u64 system = BPF_CORE_READ(file, f_inode, i_sb, s_magic);
	if (system == PIPEFS_MAGIC)
		object->head.flags = RECORD_PIPE;
	else if (system == SOCKFS_MAGIC)
		describe_socket(object, file);
	else
		describe_path(object, file);
	if (system == ANON_INODE_FS_MAGIC)
		object->head.flags = RECORD_ANONYMOUS;
	return 0;
}

static __always_inline void describe_descriptor(struct record_object *object,
						struct task_struct *task, __u32 fd,
						struct file *file, __u64 key)
{
	describe_file(object, (__u64)file, key);
	object->pid = task_pid(task);
	object->fd = fd;
}

/* Sends out->work->object. Returns its key, or 0 if there was no room. */
static __always_inline __u64 send_object(const struct outlet *out)
{
	struct record_object *object = &out->work->object;
	if (bpf_ringbuf_output(out->ring, object, sizeof(*object),
			       wakeup_flag(out, sizeof(*object))))
		return 0;
	mark_sent(out->work, object->key);
	return object->key;
}

static __always_inline __u64 send_file(const struct outlet *out, struct task_struct *task, __u32 fd)
{
	struct file *file = file_of(task, fd);
	if (!file)
		return 0;
	__u64 key = file_key(task, fd, file);
	if (was_sent(out->work, key))
		return key;
	describe_descriptor(&out->work->object, task, fd, file, key);
	return send_object(out);
}

__noinline __u64 send_futexes(__u32 cpu, __u64 list, __u32 count)
{
	struct outlet out;
	if (!outlet_open_on(&out, cpu))
		return 0;
	struct record_object *object = &out.work->object;
	object->head = (struct record_head){ .kind = RECORD_OBJECT,
					     .flags = RECORD_FUTEXES,
					     .number = count };
	if (bpf_probe_read_user(object->futexes, bounded(record_futexes_size(count), 128),
				(void *)list))
		return 0;
	object->key = record_futexes_key(object, control.epoch);
	return was_sent(out.work, object->key) ? object->key : send_object(&out);
}

/* The owner of the running thread's futex, in its own namespace, if that reads as a mutex. */
static __always_inline __u32 futex_owner(const struct pt_regs *regs)
{
	__u32 words[RECORD_MUTEX_WORDS];
	__u64 operation = USER_ARGUMENT_1(regs), expected = USER_ARGUMENT_2(regs);
	if (!record_may_be_mutex(operation, expected) ||
	    bpf_probe_read_user(words, sizeof(words), (void *)USER_ARGUMENT_0(regs)))
		return 0;
	return record_mutex_owner(words);
}

static __always_inline void find_sleep_object(const struct outlet *out, struct task_struct *task,
					      struct thread *thread, const struct pt_regs *regs,
					      struct record_switch *event)
{
	enum first_argument kind = first_argument_of(regs);
	__u64 argument = USER_ARGUMENT_0(regs);
	__u32 fd = argument;
	if (kind == ARGUMENT_FUTEX || kind == ARGUMENT_FUTEX2) {
		event->head.flags |= RECORD_ON_FUTEX;
		event->head.number = kind == ARGUMENT_FUTEX ? futex_owner(regs) : 0;
		event->object = argument;
		return;
	}
	if (kind == ARGUMENT_FUTEX_LIST) {
		event->object = send_futexes(out->cpu, argument, USER_ARGUMENT_1(regs));
		return;
	}
	if (kind == ARGUMENT_POLLFDS && USER_ARGUMENT_1(regs) == 1 &&
	    !bpf_probe_read_user(&fd, sizeof(fd), (void *)argument)) {
		kind = ARGUMENT_FD;
		thread->polled = (struct record_polled){ thread->switches, fd };
	}
	if (kind == ARGUMENT_FD)
		event->object = send_file(out, task, fd);
}
