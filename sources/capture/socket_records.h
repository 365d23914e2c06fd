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
/* Completes the trace's sockets, and frees `replay`. Takes NULL too. */
void socket_replay_finish(struct socket_replay *replay);
