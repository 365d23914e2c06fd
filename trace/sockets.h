/*
 * What a trace knows of the target's TCP and unix sockets, and the requests that it finds on them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/vec.h"

/* The longest from the arrival of data to the wake of its reader, if nothing holds the CPU up. */
#define ARRIVAL_TO_WAKE_NS (100 * NS_PER_US)

/* A listener, or one end of a connection. */
struct socket {
	uint32_t object;  /* its side and its peer, as a sleep on it would have them */
	uint32_t service; /* the address that it listens on or was accepted from, or 0 */
	uint32_t owner;   /* a thread of the process that a census found it in, or 0 */
	/* When it joined its listener's queue and was last known to be there. Each may be 0. */
	uint64_t connected_ns, unaccepted_ns;
	uint64_t unread_since_ns; /* of the data that no action has read, or 0 */
	bool is_open_at_end;
};

enum socket_action_flag {
	ACTION_IS_SEND = 1,
	ACTION_LEFT_MORE = 2, /* a read that did not take all that was there */
	ACTION_LEFT_FULL = 4, /* a send that left no room for another */
	ACTION_IS_BULK = 8,   /* a send so large that it may be one piece of many */
};

/* A read or a send that moved data. Its time is that at which the call ended. */
struct socket_action {
	uint64_t time_ns;
	/*
	 * A read: when its new data arrived; the trace's start if that was earlier; 0 if none had.
	 */
	uint64_t arrived_ns;
	uint32_t socket, thread;
	uint32_t sender; /* of that data, if it is an answer from a known thread */
	uint32_t flags;
};

/* An address on which the target takes connections. */
struct service {
	uint32_t object;
	/*
	 * No latency is claimed for these. A stream is a connection whose requests and replies do
	 * not alternate.
	 */
	uint64_t long_polls, streams;
};

enum request_phase {
	PHASE_WORK,
	PHASE_UNREAD,     /* queued on a connection that was accepted, or may have been */
	PHASE_UNACCEPTED, /* queued in the accept queue */
	PHASE_COUNT,
};

/* One step from a thread to another that did a request's work for it. */
struct handover {
	uint32_t before; /* the one that led to `thread`, or 0 */
	uint32_t thread;
	uint32_t kind; /* of the sleep in which `thread` waited for that work */
};

/* A part of a request's latency that one thread explains. */
struct leg {
	uint64_t start_ns, end_ns;
	uint32_t thread;
	uint32_t handover; /* the last on the way from the thread that replied, or 0 */
	/*
	 * A kind of span at which its chain ends; or 0 if it is whatever the thread did meanwhile.
	 */
	uint32_t ending;
	enum request_phase phase;
};

/*
 * One exchange on a connection that the target accepted. Its legs are in time order, and add up to
 * `ns`.
 */
struct request {
	uint64_t start_ns, end_ns;
	uint64_t ns; /* its latency: all but the time that it waited for its client */
	uint32_t socket;
	uint32_t thread; /* the one that replied, or that has yet to */
	uint32_t first_leg, leg_count;
	bool is_open;  /* it was still unanswered at the end of the trace */
	bool is_older; /* it began before the trace did */
};

/*
 * Item 0 of the first three stands for none. Until requests_find() has run, there are no requests.
 */
struct sockets {
	bool are_watched;
	VEC(struct socket) by_id;
	VEC(struct service) services;
	VEC(struct handover) handovers;
	VEC(struct socket_action) actions; /* in time order for each socket and for each thread */
	VEC(struct request) requests;      /* by their start */
	VEC(struct request) long_polls;    /* those that were answered, or that a thread waits in */
	VEC(struct leg) legs;
};

static inline void sockets_deinit(struct sockets *sockets)
{
	vec_deinit(&sockets->by_id);
	vec_deinit(&sockets->services);
	vec_deinit(&sockets->handovers);
	vec_deinit(&sockets->actions);
	vec_deinit(&sockets->requests);
	vec_deinit(&sockets->long_polls);
	vec_deinit(&sockets->legs);
}
