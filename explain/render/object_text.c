#include "explain/render/object_text.h"

#include <inttypes.h>

void object_text_add_address(struct buf *out, const struct trace_object *object)
{
	const struct object_socket *socket = &object->socket;
	if (socket->protocol == SOCKET_UNIX)
		buf_add_string(out, object->path);
	else if (*object->path)
		buf_printf(out, socket->ipv6 ? "[%s]:%u" : "%s:%u", object->path, socket->port);
	else
		buf_add_decimal(out, socket->port);
}

static void add_socket(struct buf *out, const struct trace_object *object)
{
	static const char *const protocols[] = {
		[SOCKET_OTHER_FAMILY] = "", [SOCKET_UNIX] = "unix ",   [SOCKET_TCP] = "tcp ",
		[SOCKET_UDP] = "udp ",      [SOCKET_OTHER_IP] = "ip ",
	};
	static const char *const sides[] = {
		[SOCKET_NO_SIDE] = "",
		[SOCKET_CONNECTED] = "",
		[SOCKET_ACCEPTED] = "from ",
		[SOCKET_LISTENING] = "listening on ",
		[SOCKET_CONNECTING] = "connecting to ",
		[SOCKET_UNCONNECTED] = "unconnected on ",
	};
	const struct object_socket *socket = &object->socket;
	buf_printf(out, "%s%s", protocols[socket->protocol], sides[socket->side]);
	if (socket->side == SOCKET_NO_SIDE)
		buf_printf(out, "socket:[%" PRIu64 "]", object->inode);
	else
		object_text_add_address(out, object);
	if (socket->peer_pid)
		buf_printf(out, " (peer pid %u)", socket->peer_pid);
}

void object_text_add(struct buf *out, const struct trace_object *object)
{
	switch (object->type) {
	case OBJECT_NONE:
		break;
	case OBJECT_FILE:
	case OBJECT_OTHER:
		buf_add_string(out, object->path);
		break;
	case OBJECT_PIPE:
		buf_printf(out, "pipe:[%" PRIu64 "]", object->inode);
		break;
	case OBJECT_SOCKET:
		add_socket(out, object);
		break;
	case OBJECT_FUTEX:
	case OBJECT_MUTEX:
		buf_printf(out, "0x%" PRIx64, object->address);
		break;
	}
}
