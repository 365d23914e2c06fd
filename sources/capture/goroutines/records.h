/*
 * Makes each goroutine a thread of the trace. While one is on a thread of the kernel's, its
 * carrier, all that the capture says of the carrier is said of the goroutine instead. So a
 * goroutine sleeps in system calls, loses its CPU, wakes other processes and serves requests like
 * any thread. A carrier is no target, and its own timeline has only its time in Go's scheduler.
 *
 * The trace then has more threads than the capture, so their ids differ.
 */
#pragma once

#include "sources/capture/socket_records.h"

struct goroutine_replay;

struct goroutine_replay *goroutine_replay_create(struct events *events,
						 struct socket_replay *sockets);
/* Frees `replay`. Takes NULL too. */
void goroutine_replay_finish(struct goroutine_replay *replay);

/* Takes a record of the type CAPTURE_GOROUTINE. `stack` and `object` are its own, in the trace. */
void goroutine_replay_take(struct goroutine_replay *replay, const struct capture_record *record,
			   uint32_t stack, uint32_t object);
/* Gives any other record the trace's threads. `stack` is that of a switch, a wake or a sample. */
void goroutine_replay_redirect(struct goroutine_replay *replay, struct capture_record *record,
			       uint32_t stack);
