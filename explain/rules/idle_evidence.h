/* What the two halves of the idle rule share: idle.c, and handoffs.c for the hardest sleeps. */
#pragma once

#include "explain/rules/sleep_places.h"
#include "explain/rules/socket_roles.h"
#include "trace/stack_test.h"

/* What the sleeps of one thread show it to be. */
struct thread_habits {
	bool serves_connection; /* it reads requests from a socket that was accepted */
	bool listens;           /* it waits for connections, or polls in a server */
	bool has_known_rest;    /* it waits for work in a place that the wait rules know */
	bool takes_requests;    /* any idle sleep of its was ended by a thread */
};

struct idle_evidence {
	const struct trace *trace;
	struct wait_sites sites;
	struct stack_test exits;
	struct socket_roles roles;
	struct sleep_places places;
	struct thread_habits *habits; /* by thread */
};

static inline enum wait_class idle_class_of(struct idle_evidence *evidence, uint32_t thread,
					    const struct span *span)
{
	return sleep_places_visitor(&evidence->places, thread, span)->class;
}

static inline bool idle_reads_requests(struct idle_evidence *evidence, uint32_t thread,
				       const struct span *span)
{
	enum wait_class class = idle_class_of(evidence, thread, span);
	return (class == WAIT_SOCKET_READ || class == WAIT_POLL) &&
	       socket_role_of_object(sleep_object(
		       evidence->trace, span_kind(evidence->trace, span))) == SOCKET_ROLE_SERVER;
}
