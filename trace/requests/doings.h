/*
 * What each thread and each socket did, indexed so that a request's path can be followed backwards
 * in a few binary searches.
 */
#pragma once

#include "trace/waits/sleeps.h"

typedef VEC(uint32_t) index_vec;

/* One of a thread's actions, with counts of those up to it. */
struct deed {
	uint64_t time_ns;
	uint32_t action;
	uint32_t served; /* actions on connections that were accepted */
	uint32_t rounds; /* reads of those that followed a send */
};

struct thread_doings {
	VEC(struct deed) deeds;
	/* A rest is a sleep in which the thread could be waiting for any work. These are spans. */
	index_vec rests;
	bool knows_rests;
};

struct doings {
	struct trace *trace;
	struct wait_sites sites;
	struct thread_doings *by_thread;
	/*
	 * By action: the next on its socket, and the last send there before it; each plus 1, or 0.
	 */
	uint32_t *next_actions, *last_sends;
	uint32_t *first_actions; /* by socket, likewise */
	VEC(uint8_t) classes;    /* by the kind of a span, plus 1 */
};

void doings_init(struct doings *doings, struct trace *trace);
void doings_deinit(struct doings *doings);

static inline const struct socket_action *doings_action(const struct doings *doings,
							uint32_t number)
{
	return number ? &doings->trace->sockets.actions.items[number - 1] : NULL;
}

static inline size_t doings_index(const struct doings *doings, const struct socket_action *action)
{
	return action - doings->trace->sockets.actions.items;
}

/* Whether it is on a connection that the target made, and not on one that it accepted. */
static inline bool doings_is_call(const struct doings *doings, const struct socket_action *action)
{
	return !doings->trace->sockets.by_id.items[action->socket].service;
}

enum wait_class doings_class(struct doings *doings, const struct span *sleep);
bool doings_is_rest(struct doings *doings, const struct span *span);

/* How many of a thread's deeds came before a time. */
size_t doings_count_before(const struct doings *doings, uint32_t thread, uint64_t time_ns);
/* The counts of what a thread did strictly inside an interval. */
struct deed doings_between(const struct doings *doings, uint32_t thread, struct interval time);

/*
 * The thread's last rest that began before a time, or its first that began at it or later; or NULL.
 */
const struct span *doings_rest_before(struct doings *doings, uint32_t thread, uint64_t time_ns);
const struct span *doings_rest_from(struct doings *doings, uint32_t thread, uint64_t time_ns);
