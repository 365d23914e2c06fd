#include "sources/capture/object_names.h"

#include "base/alloc.h"
#include "base/slice.h"

/* Each of these takes a whole name, and returns whether it had the form that is shown above it. */

/* "pipe:[4711]", where `label` is "pipe:[". */
static bool parse_inode(struct slice name, const char *label, struct trace_object *object)
{
	return slice_take(&name, label) && slice_take_number(&name, &object->inode) &&
	       slice_is(name, "]");
}

/* "0x55d0c0004040" */
static bool parse_address(struct slice name, struct trace_object *object)
{
	return slice_take(&name, "0x") && slice_take_hex(&name, &object->address) &&
	       slice_empty(name);
}

static enum socket_side take_side(struct slice *name)
{
	if (slice_take(name, "from "))
		return SOCKET_ACCEPTED;
	if (slice_take(name, "connecting to "))
		return SOCKET_CONNECTING;
	if (slice_take(name, "unconnected on "))
		return SOCKET_UNCONNECTED;
	return slice_take(name, "listening on ") ? SOCKET_LISTENING : SOCKET_CONNECTED;
}

/* "socket:[4711]" or "[from |listening on ]/run/db", and then perhaps " (peer pid 812)". */
static bool parse_unix(struct slice name, struct trace_object *object, struct slice *path)
{
	struct slice rest = name;
	uint64_t pid;
	if (slice_take_last(&rest, ")") && slice_take_last_number(&rest, &pid) &&
	    slice_take_last(&rest, " (peer pid ") && pid && pid <= UINT32_MAX) {
		object->socket.peer_pid = pid;
		name = rest;
	}
	if (parse_inode(name, "socket:[", object))
		return true;
	object->inode = 0;
	object->socket.side = take_side(&name);
	*path = name;
	return true;
}

/*
 * "listening on 5432", "unconnected on 40122", "[from |connecting to ]127.0.0.1:5432" or "[from
 * ][::1]:5432".
 */
static bool parse_ip(struct slice name, struct trace_object *object, struct slice *path)
{
	object->socket.side = take_side(&name);
	uint64_t port;
	if (!slice_take_last_number(&name, &port) || port > UINT16_MAX)
		return false;
	object->socket.port = port;
	if (slice_empty(name))
		return object->socket.side == SOCKET_LISTENING ||
		       object->socket.side == SOCKET_UNCONNECTED;
	object->socket.ipv6 = slice_take(&name, "[");
	if (!slice_take_last(&name, object->socket.ipv6 ? "]:" : ":"))
		return false;
	*path = name;
	return true;
}

/* "socket:[4711]", or a protocol and then one of the forms above. */
static bool parse_socket(struct slice name, struct trace_object *object, struct slice *path)
{
	static const struct {
		const char *word;
		enum socket_protocol protocol;
	} protocols[] = {
		{ "unix ", SOCKET_UNIX },
		{ "tcp ", SOCKET_TCP },
		{ "udp ", SOCKET_UDP },
		{ "ip ", SOCKET_OTHER_IP },
	};
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		if (!slice_take(&name, protocols[i].word))
			continue;
		object->socket.protocol = protocols[i].protocol;
		return object->socket.protocol == SOCKET_UNIX ? parse_unix(name, object, path)
							      : parse_ip(name, object, path);
	}
	return parse_inode(name, "socket:[", object);
}

static bool parse(const struct capture_object *stored, struct trace_object *object,
		  struct slice *path)
{
	struct slice name = slice_of(stored->name);
	switch (stored->kind) {
	case CAPTURE_OBJECT_FILE:
		object->type = OBJECT_FILE;
		*path = name;
		return true;
	case CAPTURE_OBJECT_PIPE:
		object->type = OBJECT_PIPE;
		return parse_inode(name, "pipe:[", object);
	case CAPTURE_OBJECT_SOCKET:
		object->type = OBJECT_SOCKET;
		return parse_socket(name, object, path);
	case CAPTURE_OBJECT_FUTEX:
		object->type = OBJECT_FUTEX;
		return parse_address(name, object);
	case CAPTURE_OBJECT_MUTEX:
		object->type = OBJECT_MUTEX;
		return parse_address(name, object);
	default:
		return false;
	}
}

struct trace_object object_names_parse(const struct capture_object *stored, struct buf *storage)
{
	struct trace_object object = { 0 };
	struct slice path = slice_of("");
	if (!parse(stored, &object, &path)) {
		object = (struct trace_object){ .type = OBJECT_OTHER };
		path = slice_of(stored->name);
	}
	storage->size = 0;
	buf_add(storage, path.start, slice_size(path));
	object.path = buf_string(storage);
	return object;
}
