/* Sockets, and what arrived, was read and was sent on them. */
#include <arpa/inet.h>
#include <stdio.h>

#include "collectors/record/translate/translation.h"

#define SAME(in_ring, in_file) _Static_assert((int)(in_ring) == (int)(in_file), #in_ring)
SAME(RECORD_CONNECTED, CAPTURE_CONNECTED);
SAME(RECORD_ACCEPTED, CAPTURE_ACCEPTED);
SAME(RECORD_LISTENING, CAPTURE_LISTENING);
SAME(RECORD_READ, CAPTURE_READ);
SAME(RECORD_SENT, CAPTURE_SENT);
SAME(RECORD_CONNECTION, CAPTURE_CONNECTION);
SAME(RECORD_QUEUE, CAPTURE_QUEUE);
SAME(RECORD_OPEN, CAPTURE_OPEN);
SAME(RECORD_ARRIVED, CAPTURE_ARRIVED);
SAME(RECORD_MORE_TO_READ, CAPTURE_MORE_TO_READ);
SAME(RECORD_FULL, CAPTURE_FULL);
SAME(RECORD_FROM_THE_START, CAPTURE_FROM_THE_START);
SAME(RECORD_AT_THE_END, CAPTURE_AT_THE_END);

/*
 * A socket for both kinds of IP gives an IPv4 peer an IPv6 address, which the peer does not know.
 */
static const char *address_text(int family, const uint8_t *address, char *text)
{
	struct in6_addr wide;
	memcpy(&wide, address, sizeof(wide));
	if (family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&wide))
		return inet_ntop(AF_INET, &wide.s6_addr[12], text, INET6_ADDRSTRLEN);
	return inet_ntop(family, address, text, INET6_ADDRSTRLEN) ?: "";
}

void translate_socket(struct translator *translator, const struct channel_message *message)
{
	const struct record_socket *from = channel_body(message);
	struct capture_socket socket = { .number = from->socket,
					 .side = from->side,
					 .tag = from->tag,
					 .local = "",
					 .peer = "",
					 .local_port = from->local_port,
					 .peer_port = from->peer_port,
					 .peer_pid = from->peer_pid };
	char local[RECORD_PATH_PART_SIZE + 1], peer[INET6_ADDRSTRLEN];
	if (from->family == AF_UNIX) {
		bool is_abstract = from->head.number && !from->path[0];
		snprintf(local, sizeof(local), "%s%.*s", is_abstract ? "@" : "",
			 (int)from->head.number - is_abstract, from->path + is_abstract);
		*(from->side == RECORD_CONNECTED ? &socket.peer : &socket.local) = local;
	} else {
		socket.local = address_text(from->family, from->local_address, local);
		if (from->side != RECORD_LISTENING) {
			socket.peer = address_text(from->family, from->peer_address, peer);
			socket.bytes_read = from->bytes_read;
			socket.bytes_sent = from->bytes_sent;
		}
	}
	catalog_write(translator->setup.catalog,
		      &(struct capture_record){ .type = CAPTURE_SOCKET, .socket = socket });
}

void translate_socket_event(struct translator *translator, const struct channel_message *message)
{
	const struct record_socket_event *from = channel_body(message);
	/* The first census comes before the start, and so has no time of its own. */
	uint64_t time_ns = from->head.time_ns ?: translator->now_ns;
	struct capture_socket_event event = {
		.socket = from->socket,
		.what = from->what,
		.thread = threads_known_id(&translator->threads, from->thread),
		.count = from->head.number,
		.flags = from->head.flags,
		.tag = from->tag,
	};
	catalog_write(
		translator->setup.catalog,
		&(struct capture_record){ CAPTURE_SOCKET_EVENT, time_ns, .socket_event = event });
}
