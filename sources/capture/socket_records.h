/*
 * Turns a capture's records about sockets into the trace's sockets and actions. It joins each
 * arrival to the read that took its data, and each connection to its place in its listener's queue.
 */
#pragma once

#include "capture/records.h"
#include "trace/events.h"

struct socket_replay;

struct socket_replay *socket_replay_create(struct events *events);
/* Takes records of the types CAPTURE_SOCKET and CAPTURE_SOCKET_EVENT. */
void socket_replay_take(struct socket_replay *replay, const struct capture_record *record);

/* The oldest data that a socket has now. All is 0 if it has none. */
struct unread_data {
	uint64_t since_ns;
	uint32_t object, sender;
	bool is_unix;
};

/* `number` is the capture's. */
struct unread_data socket_replay_unread(const struct socket_replay *replay, uint32_t number);

/* Completes the trace's sockets, and frees `replay`. Takes NULL too. */
void socket_replay_finish(struct socket_replay *replay);
