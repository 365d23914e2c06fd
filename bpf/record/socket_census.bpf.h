/*
 * An iterator over the target's open sockets. It finds listeners; when the recording begins, the
 * connections that have unread data; and when it ends, those that may still be unanswered.
 *
 * Newer kernels give an iterator no access to a socket's storage. So its numbers are only aliases,
 * and a reader knows a socket again by its tag.
 */
#pragma once

#include "bpf/record/sockets.bpf.h"

/* Only one iterator runs at a time. */
struct record_socket_census socket_census;

static __always_inline bool is_worth_telling(struct sock *sock, int side)
{
	if (side != RECORD_ACCEPTED || !control.socket_flags)
		return side == RECORD_LISTENING;
	return unread_size(address_of(sock)) ||
	       (control.socket_flags == RECORD_AT_THE_END && address_of(sock->sk_bpf_storage));
}

SEC("iter/task_file")
int find_sockets(struct bpf_iter__task_file *ctx)
{
	struct task_struct *task = ctx->task;
	struct file *file = ctx->file;
	if (!task || !file || file->f_inode->i_sb->s_magic != SOCKFS_MAGIC)
		return 0;
	const struct thread *thread = thread_of(task);
	struct socket *socket = bpf_sock_from_file(file);
	struct sock *sock = socket ? socket->sk : NULL;
	if (!thread || thread->role != RECORD_TARGET || !sock || !is_stream(sock))
		return 0;
	__u64 address = address_of(sock);
	struct socket_state state = { .side = find_side(address),
				      .number = number_by_tag(address) };
	if (!is_worth_telling(sock, state.side)) {
		if (state.side == RECORD_ACCEPTED)
			note_listener(&state, address);
		return 0;
	}

	__builtin_memset(&socket_census, 0, sizeof(socket_census));
	describe_stream(&socket_census.socket, &state, address, 0);
	bool is_listening = state.side == RECORD_LISTENING;
	socket_census.event = (struct record_socket_event){
		.head = { .kind = RECORD_STREAM_EVENT,
			  .flags = control.socket_flags,
			  .number = is_listening ? queue_length(address) : unread_size(address) },
		.thread = thread->identity.key,
		.socket = state.number,
		.what = is_listening ? RECORD_QUEUE : RECORD_OPEN,
	};
	bpf_seq_write(ctx->meta->seq, &socket_census, sizeof(socket_census));
	return 0;
}
