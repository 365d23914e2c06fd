/* An object is something that a thread slept on: a file, a pipe, a socket or a lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum object_type {
	OBJECT_NONE, /* the trace does not say what the thread slept on */
	OBJECT_FILE,
	OBJECT_PIPE,
	OBJECT_SOCKET,
	OBJECT_FUTEX,
	OBJECT_MUTEX, /* a futex whose memory read as a held pthread mutex */
	OBJECT_OTHER, /* known only by a name, such as an epoll or an eventfd */
};

enum socket_protocol {
	SOCKET_OTHER_FAMILY, /* netlink, packet and so on */
	SOCKET_UNIX,
	SOCKET_TCP,
	SOCKET_UDP,
	SOCKET_OTHER_IP, /* ICMP, SCTP, raw sockets and so on */
};

enum socket_side {
	SOCKET_NO_SIDE,     /* it has no address, as with the two ends of a socketpair */
	SOCKET_CONNECTED,   /* the client's end of a connection */
	SOCKET_ACCEPTED,    /* the server's end of a connection */
	SOCKET_LISTENING,   /* a listener, or an IP socket that is bound and has no peer */
	SOCKET_CONNECTING,  /* the client's end of a connection that is still being made */
	SOCKET_UNCONNECTED, /* an IP socket that has no peer, and got its port only by sending */
};

struct object_socket {
	enum socket_protocol protocol;
	enum socket_side side;
	uint16_t port;     /* IP: the peer's port, or its own if it has no peer */
	bool ipv6;         /* IP with a peer: whether the peer's address is an IPv6 one */
	uint32_t peer_pid; /* unix: the process at the other end, or 0 if that is not known */
};

/* Members that do not apply to an object's type are 0, or "" for `path`. */
struct trace_object {
	enum object_type type;
	/*
	 * A file: its path, which starts with "..." if it was too deep to record whole.
	 * A unix socket: the path that its server bound, with '@' in front of an abstract one.
	 * An IP socket: the peer's address, such as "127.0.0.1" or "::1".
	 * OBJECT_OTHER: the kernel's name for it, such as "[eventpoll]".
	 */
	const char *path;
	uint64_t inode;   /* of a pipe, or of a socket that has no side */
	uint64_t address; /* of a futex or a mutex, in the memory of the process that slept on it */
	struct object_socket socket;
};

/* One address may read as a mutex at one sleep and as a plain futex at the next. */
static inline bool object_is_futex(const struct trace_object *object)
{
	return object->type == OBJECT_FUTEX || object->type == OBJECT_MUTEX;
}
