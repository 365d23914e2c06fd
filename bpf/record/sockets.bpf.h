/*
 * When data arrived on the target's TCP and unix sockets, and when it was read and sent: times and
 * counts only. docs/requests.md says what is made of them.
 *
 * What is known of a socket lives in its own storage, which the kernel frees with it. A socket gets
 * that when a target uses it, or when data arrives on a connection to one of the target's
 * listeners. Of the data that waits to be read, only the oldest has its arrival told.
 *
 * These programs run with interrupts on, and can be preempted. So their messages are stamped first
 * and copied whole, and may come a little out of order.
 */
#pragma once

#include "bpf/record/holds.bpf.h"

enum {
	MOST_LISTENERS = 4096,
};

/* Those that number sockets. None can interrupt its own kind, so each has a counter to itself. */
enum numberer {
	BY_ARRIVAL,
	BY_READ,
	BY_SEND,
	BY_CENSUS,
	NUMBERERS,
};

struct listener {
	__u64 address;
	__u32 number, unused;
};

struct socket_state {
	struct listener listener;
	__u32 number;     /* 0 until the recorder has been told of it */
	__u32 copied_seq; /* TCP: how far it had been read at the last arrival that was told */
	__u8 side;        /* enum record_socket_side */
	__u8 has_unread;  /* an arrival has been told since the last read */
	/* it was last used by a process that only shares the target's listener */
	__u8 is_outsiders;
	__u8 renewals; /* those of `control` when the recorder was last told of it */
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct socket_state);
} sockets SEC(".maps");

/* The addresses on which the target takes connections, by address_key(). */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MOST_LISTENERS);
	__type(key, __u64);
	__type(value, struct listener);
} listeners SEC(".maps");

/* By a hash of the key: whether `listeners` may have it. */
__u8 may_be_listener[4096];

static __always_inline __u8 *listener_hint(__u64 key)
{
	return &may_be_listener[bounded(key >> 8, sizeof(may_be_listener))];
}

/* Reads a field of up to 8 bytes, at the cost of a plain load where the kernel allows that. */
#define KERNEL_FIELD(type, address, field)                                                         \
	((__typeof__(((type *)0)->field))kernel_word(&((type *)(address))->field))
#define SOCK_FIELD(address, field) KERNEL_FIELD(struct sock, address, field)
#define TCP_FIELD(address, field) KERNEL_FIELD(struct tcp_sock, address, field)

static __always_inline bool is_unix(__u64 sock)
{
	return bpf_core_type_exists(struct unix_sock) &&
	       SOCK_FIELD(sock, __sk_common.skc_family) == AF_UNIX;
}

static __always_inline bool is_stream(const struct sock *sock)
{
	if (sock->__sk_common.skc_family == AF_UNIX)
		return sock->sk_type == SOCK_STREAM || sock->sk_type == SOCK_SEQPACKET;
	return sock->sk_type == SOCK_STREAM && sock->sk_protocol == PROTOCOL_TCP;
}

/* A listener and its connections have this in common. It is 0 for a unix socket with no name. */
static __always_inline __u64 address_key(__u64 sock)
{
	if (is_unix(sock))
		return (__u64)KERNEL_FIELD(struct unix_sock, sock, addr);
	const struct sock *plain = (void *)sock;
	__u64 network = bpf_core_field_exists(plain->__sk_common.skc_net.net)
				? (__u64)SOCK_FIELD(sock, __sk_common.skc_net.net)
				: 0;
	return hold_key(network, SOCK_FIELD(sock, __sk_common.skc_num));
}

/* Tells a connection from others that were made at about the same time. */
static __always_inline __u32 connection_tag(__u64 sock)
{
	return hold_key(sock, is_unix(sock) ? (__s64)SOCK_FIELD(sock, sk_peer_pid)
					    : SOCK_FIELD(sock, __sk_common.skc_dport));
}

/* Listeners, and what a census finds, are numbered so. Other numbers lack the top bit. */
static __always_inline __u32 number_by_tag(__u64 sock)
{
	return connection_tag(sock) | 1U << 31;
}

/* How much waits to be read: TCP's bytes, or a unix socket's writes. */
static __always_inline __u32 unread_size(__u64 sock)
{
	if (is_unix(sock))
		return SOCK_FIELD(sock, sk_receive_queue.qlen);
	/* The peer's close counts as a byte. */
	__u32 size = TCP_FIELD(sock, rcv_nxt) - TCP_FIELD(sock, copied_seq);
	return size && SOCK_FIELD(sock, sk_shutdown) & SOCKET_READING_IS_OVER ? size - 1 : size;
}

static __always_inline __u32 queue_length(__u64 listener)
{
	return is_unix(listener) ? SOCK_FIELD(listener, sk_receive_queue.qlen)
				 : SOCK_FIELD(listener, sk_ack_backlog);
}

/* Whether a poll would now say that the socket has no room. */
static __always_inline bool is_full(__u64 sock)
{
	__s64 room = SOCK_FIELD(sock, sk_sndbuf);
	if (is_unix(sock))
		return 4 * (__s64)SOCK_FIELD(sock, sk_wmem_alloc.refs.counter) > room;
	return 3 * (__s64)SOCK_FIELD(sock, sk_wmem_queued) > 2 * room ||
	       KERNEL_FIELD(struct socket, SOCK_FIELD(sock, sk_socket), flags) & SOCKET_HAS_NO_ROOM;
}

/* Returns an enum record_socket_side: RECORD_UNBOUND for a socketpair, which has no sides. */
__noinline int find_side(__u64 sock)
{
	if (SOCK_FIELD(sock, __sk_common.skc_state) == TCP_LISTEN)
		return RECORD_LISTENING;
	__u64 key = address_key(sock);
	if (bpf_map_lookup_elem(&listeners, &key))
		return RECORD_ACCEPTED;
	if (!is_unix(sock))
		return SOCK_FIELD(sock, sk_max_ack_backlog) ? RECORD_ACCEPTED : RECORD_CONNECTED;
	if (KERNEL_FIELD(struct unix_sock, KERNEL_FIELD(struct unix_sock, sock, peer), addr))
		return RECORD_CONNECTED;
	return key ? RECORD_ACCEPTED : RECORD_UNBOUND;
}

static __always_inline struct socket_state *state_of(struct sock *sock)
{
	return address_of(sock->sk_bpf_storage) ? bpf_sk_storage_get(&sockets, sock, 0, 0) : NULL;
}

static __always_inline struct socket_state *make_state(struct sock *sock, int side)
{
	struct socket_state *state =
		bpf_sk_storage_get(&sockets, sock, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (state)
		state->side = side;
	return state;
}

/* From now on, the connections to this socket's address are the target's. */
__noinline int note_listener(struct socket_state *state, __u64 sock)
{
	if (!state || state->side == RECORD_CONNECTED)
		return 0;
	__u64 key = address_key(sock);
	*listener_hint(key) = true;
	struct listener *known = bpf_map_lookup_elem(&listeners, &key), own = { 0 };
	if (state->side == RECORD_LISTENING)
		own = (struct listener){ sock, state->number, 0 };
	if (!known)
		bpf_map_update_elem(&listeners, &key, &own, BPF_NOEXIST);
	else if (own.address)
		*known = own;
	else
		state->listener = *known;
	return 0;
}

static __always_inline void describe_unix_ends(struct record_socket *message, __u64 sock)
{
	__u64 named = message->side == RECORD_CONNECTED
			      ? (__u64)KERNEL_FIELD(struct unix_sock, sock, peer)
			      : sock;
	message->head.number =
		read_unix_path(message->path, KERNEL_FIELD(struct unix_sock, named, addr));
	if (message->side != RECORD_LISTENING)
		message->peer_pid = target_number_of((__u64)SOCK_FIELD(sock, sk_peer_pid));
}

static __always_inline void describe_tcp_ends(struct record_socket *message, __u64 address)
{
	struct sock *sock = (void *)address;
	message->local_port = SOCK_FIELD(address, __sk_common.skc_num);
	message->peer_port = __builtin_bswap16(SOCK_FIELD(address, __sk_common.skc_dport));
	if (message->family == AF_INET) {
		*(__u32 *)message->local_address = SOCK_FIELD(address, __sk_common.skc_rcv_saddr);
		*(__u32 *)message->peer_address = SOCK_FIELD(address, __sk_common.skc_daddr);
	} else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
		bpf_core_read(message->local_address, 16, &sock->__sk_common.skc_v6_rcv_saddr);
		bpf_core_read(message->peer_address, 16, &sock->__sk_common.skc_v6_daddr);
	}
	message->bytes_read = TCP_FIELD(address, bytes_received) -
			      (__u32)(TCP_FIELD(address, rcv_nxt) - TCP_FIELD(address, copied_seq));
	/* The side that connects has its first packet acknowledged as a byte. */
	message->bytes_sent = TCP_FIELD(address, bytes_acked) -
			      (message->side == RECORD_CONNECTED) +
			      (__u32)(TCP_FIELD(address, write_seq) - TCP_FIELD(address, snd_una));
}

/* `message` must be zeroes. The socket gets a number if it has none. */
__noinline int describe_stream(struct record_socket *message, struct socket_state *state,
			       __u64 sock, __u32 numberer)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct workspace *work = workspace_of(cpu);
	if (!message || !state || !work)
		return 0;
	if (!state->number) {
		__u32 count = ++work->socket_counts[bounded(numberer, NUMBERERS)];
		state->number = state->side == RECORD_LISTENING
					? number_by_tag(sock)
					: ((count * NUMBERERS + numberer) * settings.cpus + cpu) &
						  ~(1U << 31);
	}
	note_listener(state, sock);
	message->head.kind = RECORD_STREAM;
	message->socket = state->number;
	message->tag = connection_tag(sock);
	message->side = state->side;
	message->family = SOCK_FIELD(sock, __sk_common.skc_family);
	if (is_unix(sock))
		describe_unix_ends(message, sock);
	else
		describe_tcp_ends(message, sock);
	return 0;
}

static __always_inline bool needs_telling(const struct socket_state *state)
{
	return !state->number || state->renewals != (__u8)control.renewals;
}

/* `bytes` have just been read or sent, and are not counted as moved before. */
__noinline int send_stream(struct socket_state *state, __u64 sock, __u32 numberer, __u64 bytes)
{
	struct record_socket message = { 0 };
	struct outlet out;
	if (!state || !outlet_open(&out))
		return 0;
	state->renewals = control.renewals;
	describe_stream(&message, state, sock, numberer);
	if (message.family != AF_UNIX) {
		message.bytes_read -= numberer == BY_READ ? bytes : 0;
		message.bytes_sent -= numberer == BY_SEND ? bytes : 0;
	}
	/* With no time, it is taken before all that follows it in any ring. */
	if (bpf_ringbuf_output(out.ring, &message, sizeof(message),
			       wakeup_flag(&out, sizeof(message))))
		state->number = 0;
	return 0;
}

static __always_inline void send_socket_event(const struct outlet *out,
					      struct record_socket_event *event)
{
	event->head.kind = RECORD_STREAM_EVENT;
	if (bpf_ringbuf_output(out->ring, event, sizeof(*event), wakeup_flag(out, sizeof(*event))))
		count_lost_event(out);
}

/* Nothing tells when a connection is accepted, but the length of the queue bounds that. */
static __always_inline void send_queue(const struct outlet *out, struct listener listener,
				       __u64 now)
{
	__u32 length = listener.address ? queue_length(listener.address) : 0;
	if (length && SOCK_FIELD(listener.address, __sk_common.skc_state) == TCP_LISTEN)
		send_socket_event(out, &(struct record_socket_event){
					       .head = { .time_ns = now, .number = length },
					       .socket = listener.number,
					       .what = RECORD_QUEUE });
}

/* The connection that was last put in a listener's queue, or 0. */
static __always_inline __u64 newest_connection(__u64 listener)
{
	if (is_unix(listener))
		return SOCK_FIELD(listener, sk_receive_queue.qlen)
			       ? (__u64)KERNEL_FIELD(struct sk_buff,
						     SOCK_FIELD(listener, sk_receive_queue.prev),
						     sk)
			       : 0;
	return (__u64)KERNEL_FIELD(struct request_sock,
				   KERNEL_FIELD(struct inet_connection_sock, listener,
						icsk_accept_queue.rskq_accept_tail),
				   sk);
}

__noinline int on_connection(struct socket_state *state, __u64 listener)
{
	struct outlet out;
	if (!state || !outlet_open(&out))
		return 0;
	__u64 now = bpf_ktime_get_ns(), connection = newest_connection(listener);
	if (needs_telling(state))
		send_stream(state, listener, BY_ARRIVAL, 0);
	note_listener(state, listener);
	send_socket_event(&out,
			  &(struct record_socket_event){
				  .head = { .time_ns = now, .number = queue_length(listener) },
				  .socket = state->number,
				  .tag = connection ? connection_tag(connection) : 0,
				  .what = RECORD_CONNECTION });
	return 0;
}

/*
 * Before Linux 6.2, a look at a thread's storage with interrupts on makes the look of any program
 * that interrupts it fail. So there the key is worked out anew.
 */
static __always_inline __u64 running_key(bool only_target)
{
	struct task_struct *task = bpf_get_current_task_btf();
	if (only_target && !*target_hint(task))
		return 0;
	if (!DIRECT_READS)
		return !only_target || target_selects(task) ? new_thread_key(task) : 0;
	const struct thread *thread = thread_of(task);
	return thread && (!only_target || thread->role == RECORD_TARGET) ? thread->identity.key : 0;
}

/* A read that went unseen, or that overtook the last arrival, has made that one stale. */
static __always_inline void note_arrival(struct socket_state *state, __u64 sock)
{
	__u32 size = unread_size(sock),
	      copied_seq = is_unix(sock) ? 0 : TCP_FIELD(sock, copied_seq);
	bool is_oldest = is_unix(sock) ? size == 1 : copied_seq != state->copied_seq;
	struct outlet out;
	if (!size || (state->has_unread && !is_oldest) || state->is_outsiders || !outlet_open(&out))
		return;
	state->has_unread = true;
	state->copied_seq = copied_seq;
	struct record_socket_event event = { .head.time_ns = bpf_ktime_get_ns(),
					     .what = RECORD_ARRIVED };
	if (needs_telling(state))
		send_stream(state, sock, BY_ARRIVAL, 0);
	event.socket = state->number;
	if (state->side == RECORD_CONNECTED && (is_unix(sock) || has_local_peer((void *)sock)))
		event.thread = running_key(false);
	send_socket_event(&out, &event);
}

static __always_inline int on_arrival(struct sock *sock)
{
	if (!is_stream(sock) || !control.recording)
		return 0;
	__u64 address = address_of(sock);
	bool is_listening = sock->__sk_common.skc_state == TCP_LISTEN;
	struct socket_state *state = state_of(sock);
	if (!state) {
		if (!is_unix(address) && !sock->sk_max_ack_backlog)
			return 0;
		__u64 key = address_key(address);
		if (key && *listener_hint(key) && bpf_map_lookup_elem(&listeners, &key))
			state = make_state(sock, is_listening ? RECORD_LISTENING : RECORD_ACCEPTED);
	}
	if (state && is_listening)
		on_connection(state, address);
	else if (state)
		note_arrival(state, address);
	return 0;
}

static __always_inline int on_transfer(struct sock *sock, int bytes, bool is_read)
{
	if (bytes <= 0 || !sock || !is_stream(sock) || !control.recording)
		return 0;
	__u64 thread = running_key(true), address = address_of(sock);
	struct socket_state *state = state_of(sock);
	if (state)
		state->is_outsiders = !thread;
	struct outlet out;
	if (!thread || !outlet_open(&out))
		return 0;
	if (!state) {
		int side = find_side(address);
		state = side == RECORD_UNBOUND ? NULL : make_state(sock, side);
		if (!state)
			return 0;
	}
	struct record_socket_event event = { .head = { .time_ns = bpf_ktime_get_ns(),
						       .number = bytes },
					     .thread = thread,
					     .what = is_read ? RECORD_READ : RECORD_SENT };
	if (needs_telling(state))
		send_stream(state, address, is_read ? BY_READ : BY_SEND, bytes);
	event.socket = state->number;
	if (is_read) {
		state->has_unread = false;
		event.head.flags |= unread_size(address) ? RECORD_MORE_TO_READ : 0;
	} else if (is_full(address)) {
		event.head.flags |= RECORD_FULL;
	}
	send_socket_event(&out, &event);
	send_queue(&out, state->listener, event.head.time_ns);
	return 0;
}

static __always_inline int on_read(struct sock *sock, int bytes, int flags)
{
	return flags & (MSG_PEEK | MSG_ERRQUEUE) ? 0 : on_transfer(sock, bytes, true);
}

SEC("tp_btf/sk_data_ready")
int on_data_ready(__u64 *ctx)
{
	return on_arrival((void *)ctx[0]);
}

SEC("tp_btf/sock_recv_length")
int on_received(__u64 *ctx)
{
	return on_read((void *)ctx[0], (int)ctx[1], (int)ctx[2]);
}

SEC("tp_btf/sock_send_length")
int on_sent(__u64 *ctx)
{
	return on_transfer((void *)ctx[0], (int)ctx[1], false);
}

/* Before Linux 6.3 there are no such tracepoints. Each of these is named after its function. */
SEC("fentry/sock_def_readable")
int at_sock_def_readable(__u64 *ctx)
{
	return on_arrival((void *)ctx[0]);
}

#define AFTER_READ(function)                                                                       \
	SEC("fexit/" #function)                                                                    \
	int at_##function(__u64 *ctx)                                                              \
	{                                                                                          \
		return on_read(((struct socket *)ctx[0])->sk, (int)ctx[4], (int)ctx[3]);           \
	}

#define AFTER_SEND(function, arguments)                                                            \
	SEC("fexit/" #function)                                                                    \
	int at_##function(__u64 *ctx)                                                              \
	{                                                                                          \
		return on_transfer(((struct socket *)ctx[0])->sk, (int)ctx[arguments], false);     \
	}

AFTER_READ(inet_recvmsg)
AFTER_READ(inet6_recvmsg)
AFTER_READ(unix_stream_recvmsg)
AFTER_SEND(inet_sendmsg, 3)
AFTER_SEND(inet6_sendmsg, 3)
AFTER_SEND(unix_stream_sendmsg, 3)
AFTER_SEND(inet_sendpage, 5)
AFTER_SEND(unix_stream_sendpage, 5)
