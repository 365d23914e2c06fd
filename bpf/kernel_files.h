/* The kernel's types for open files and sockets, in the manner of bpf/kernel.h. */
#pragma once

#include "bpf/kernel.h"

enum {
	AF_UNIX = 1,
	AF_INET = 2,
	AF_INET6 = 10,
	SOCK_STREAM = 1,
	SOCK_SEQPACKET = 5,
	MSG_PEEK = 2,
	MSG_ERRQUEUE = 0x2000,
	PROTOCOL_TCP = 6,
	TCP_SYN_SENT = 2,
	TCP_LISTEN = 10 /* also the state of a listening unix socket */
};
enum {
	FILE_TYPE_BITS = 0170000,
	FILE_TYPE_FIFO = 0010000,
	FILE_MODE_READ = 1,
	FILE_MODE_WRITE = 2,
	SOCKET_HAS_NO_ROOM = 1 << 2, /* SOCK_NOSPACE, in the flags of a struct socket */
	SOCKET_READING_IS_OVER = 1,  /* RCV_SHUTDOWN */
	SOCKET_WAS_BOUND = 4 | 8,    /* SOCK_BINDADDR_LOCK or SOCK_BINDPORT_LOCK */
};
enum {
	ANON_INODE_FS_MAGIC = 0x09041934,
	PIPEFS_MAGIC = 0x50495045,
	SOCKFS_MAGIC = 0x534f434b
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct super_block {
	unsigned long s_magic;
};

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
	__u32 i_generation;
	unsigned short i_mode;
	struct file_lock_context *i_flctx;
};

struct qstr {
	__u64 hash_len;
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct fs_struct {
	struct path pwd;
};

struct file {
	unsigned int f_mode;
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct in6_addr {
	int unused;
};

struct sock_common {
	__be32 skc_daddr, skc_rcv_saddr;
	__be16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
	struct {
		struct net *net;
	} skc_net;
};

struct sk_buff {
	struct sock *sk;
};

struct sk_buff_head {
	struct sk_buff *prev;
	__u32 qlen;
};

struct refcount_struct {
	atomic_t refs;
};

struct sock {
	struct sock_common __sk_common;
	__u16 sk_protocol, sk_type;
	__u32 sk_ack_backlog, sk_max_ack_backlog;
	struct sk_buff_head sk_receive_queue;
	int sk_sndbuf, sk_wmem_queued;
	struct refcount_struct sk_wmem_alloc;
	__u8 sk_shutdown;
	struct bpf_local_storage *sk_bpf_storage;
	struct pid *sk_peer_pid;
	struct socket *sk_socket;
	__u8 sk_userlocks : 4;
};

struct request_sock {
	struct sock *sk;
};

struct request_sock_queue {
	struct request_sock *rskq_accept_tail;
};

struct inet_connection_sock {
	struct request_sock_queue icsk_accept_queue;
};

struct tcp_sock {
	__u64 bytes_received, bytes_acked;
	__u32 rcv_nxt, copied_seq, snd_una, write_seq;
};

struct socket {
	unsigned long flags;
	struct sock *sk;
};

struct sockaddr_un {
	unsigned short sun_family;
};

struct unix_address {
	int len;
	struct sockaddr_un name[1];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

#pragma clang attribute pop
