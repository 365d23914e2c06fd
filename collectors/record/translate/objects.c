#include "collectors/record/translate/objects.h"

#include <arpa/inet.h>
#include <netinet/in.h>

void object_add_path(struct buf *name, const char (*parts)[RECORD_PATH_PART_SIZE], uint32_t count,
		     bool rooted)
{
	buf_add_string(name, !rooted ? "..." : count ? "" : "/");
	while (count--)
		buf_printf(name, "/%.*s", RECORD_PATH_PART_SIZE, parts[count]);
}

static enum capture_object_kind describe_path(const struct record_object *object, struct buf *name)
{
	uint32_t count = object->head.number;
	if (!object->rooted && count < RECORD_PATH_DEPTH) {
		/* Not in any tree, as a memfd. */
		buf_printf(name, "%.*s", RECORD_PATH_PART_SIZE, count ? object->parts[0] : "?");
		return CAPTURE_OBJECT_OTHER;
	}
	object_add_path(name, object->parts, count, object->rooted);
	return CAPTURE_OBJECT_FILE;
}

static const char *const sides[] = {
	[RECORD_CONNECTED] = "",
	[RECORD_CONNECTING] = "connecting to ",
	[RECORD_UNBOUND] = "unconnected on ",
	[RECORD_ACCEPTED] = "from ",
	[RECORD_LISTENING] = "listening on ",
};

static void describe_unix(const struct record_object *object, struct buf *name)
{
	const char *path = object->parts[0];
	int size = (int)object->head.number;
	if (!size)
		buf_printf(name, "unix socket:[%llu]", object->inode);
	else if (path[0])
		buf_printf(name, "unix %s%.*s", sides[object->side], size, path);
	else
		buf_printf(name, "unix %s@%.*s", sides[object->side], size - 1, path + 1);
	if (object->peer_pid)
		buf_printf(name, " (peer pid %u)", object->peer_pid);
}

static void describe_inet(const struct record_object *object, struct buf *name)
{
	buf_add_string(name, object->protocol == IPPROTO_TCP   ? "tcp"
			     : object->protocol == IPPROTO_UDP ? "udp"
							       : "ip");
	char address[INET6_ADDRSTRLEN];
	if (!object->peer_port)
		buf_printf(
			name, " %s%u",
			sides[object->side == RECORD_UNBOUND ? RECORD_UNBOUND : RECORD_LISTENING],
			object->local_port);
	else if (inet_ntop(object->family, object->peer_address, address, sizeof(address)))
		buf_printf(name, object->family == AF_INET ? " %s%s:%u" : " %s[%s]:%u",
			   sides[object->side], address, ntohs(object->peer_port));
}

static void describe_futexes(const struct record_object *object, struct buf *name)
{
	uint32_t count = object->head.number;
	for (uint32_t i = 0; i < count && i < RECORD_MAX_FUTEXES; i++)
		buf_printf(name, "%s0x%llx", i ? " or " : "", object->futexes[i].address);
	if (count > RECORD_MAX_FUTEXES)
		buf_printf(name, " or %u more", count - RECORD_MAX_FUTEXES);
}

enum capture_object_kind object_describe(const struct record_object *object, struct buf *name)
{
	if (object->head.flags == RECORD_PATH)
		return describe_path(object, name);
	if (object->head.flags == RECORD_ANONYMOUS) {
		buf_printf(name, "%.*s (fd %u of pid %u)", RECORD_PATH_PART_SIZE, object->parts[0],
			   object->fd, object->pid);
		return CAPTURE_OBJECT_OTHER;
	}
	if (object->head.flags == RECORD_FUTEXES) {
		describe_futexes(object, name);
		return CAPTURE_OBJECT_FUTEX;
	}
	if (object->head.flags == RECORD_PIPE) {
		buf_printf(name, "pipe:[%llu]", object->inode);
		return CAPTURE_OBJECT_PIPE;
	}
	if (object->family == AF_UNIX)
		describe_unix(object, name);
	else if (object->family == AF_INET || object->family == AF_INET6)
		describe_inet(object, name);
	else
		buf_printf(name, "socket:[%llu]", object->inode);
	return CAPTURE_OBJECT_SOCKET;
}
