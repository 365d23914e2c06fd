/*
 * Tells servers from clients. A server that reads a socket waits for work; a client, for a reply.
 */
#pragma once

#include "base/map.h"
#include "trace/waits/sleeps.h"

/* These are bits, because one process may have both roles, as a proxy does. */
enum socket_role {
	SOCKET_ROLE_UNKNOWN = 0,
	SOCKET_ROLE_SERVER = 1,
	SOCKET_ROLE_CLIENT = 2,
};

/* The role of whoever sleeps on this object. Anything but a socket with a side gives none. */
enum socket_role socket_role_of_object(const struct trace_object *object);

/* The roles that each process was seen in. All zeroes is an empty one. */
struct socket_roles {
	struct map by_process;
	struct map served; /* has a key for each pair of a client's process and its server's */
};

void socket_roles_find(struct socket_roles *roles, const struct trace *trace,
		       struct wait_sites *sites);
void socket_roles_deinit(struct socket_roles *roles);

/*
 * Whether the second thread's process was seen to take a connection or a request from the first's.
 */
static inline bool socket_roles_is_served_by(const struct socket_roles *roles,
					     const struct thread *client,
					     const struct thread *server)
{
	return map_find(&roles->served, map_pair(thread_process(client), thread_process(server)));
}

/* Returns the bits of all roles that the thread's process has. */
static inline unsigned socket_roles_of(const struct socket_roles *roles,
				       const struct thread *thread)
{
	return map_get(&roles->by_process, thread_process(thread));
}
