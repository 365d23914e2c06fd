/*
 * Follows a request from one of its actions back to the one before, and divides that time into
 * legs. docs/requests.md states the rule.
 *
 * A thread that serves one request at a time simply explains all of it. An event loop does much
 * else meanwhile, so the walk asks what last made it take the request up again: the answer to a
 * call, another thread, a timer, or another client.
 */
#pragma once

#include "trace/requests/doings.h"

/* How long the server had put a request aside, by what ended that. */
struct pauses {
	uint64_t for_timer_ns, for_news_ns;
	uint64_t for_thread_ns; /* in rests that another thread ended by handing work over */
	bool has_called;        /* it waited for another service meanwhile */
};

/* Set `doings`; the rest starts as zeroes. */
struct path_finder {
	struct doings *doings;
	struct interner handover_ids;
	struct map busy_helpers; /* see find_busy_helper() */
	bool knows_helpers;
};

void path_finder_deinit(struct path_finder *finder);

/* Adds a leg to the trace, unless it is empty. */
void path_add_leg(struct path_finder *finder, struct leg leg);

/* A thread at the end of a read or a send. */
struct moment {
	uint64_t time_ns;
	uint32_t thread;
};

/* Adds the legs between two moments of a request that began at `start_ns`, in time order. */
struct pauses path_follow(struct path_finder *finder, uint64_t start_ns, struct moment from,
			  struct moment to);

/*
 * Whether a proxy's send was the reply to an earlier request than the one that it read at `from`:
 * it passed on the answer to an older call, and the call for this one was still under way.
 */
bool path_is_of_earlier_call(const struct path_finder *finder, struct moment from,
			     struct moment to);

enum path_end {
	PATH_IS_OPEN,
	PATH_AWAITS_CLIENT, /* the server has gone back to reading that connection */
	PATH_IS_AT_REST,    /* nothing is at work on it */
};

/*
 * Does the same from a request's last action to the end of the trace. Only an open one gets legs.
 */
enum path_end path_follow_to_end(struct path_finder *finder, const struct socket_action *last);
