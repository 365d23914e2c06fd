/*
 * Gives ids to the things that shares divide time over. Things that would be shown alike get the
 * same id, and the id 0 stands for none. Each kind of thing has its own range of ids, and the id 0
 * must not be looked up.
 */
#pragma once

#include "trace/chain_end.h"
#include "trace/trace.h"

/* All zeroes is an empty one. Whatever is returned below lives as long as it does. */
struct share_ids {
	const struct trace *trace; /* whose names the actors are, or NULL */
	struct interner strings, actors, objects, routes, idle_places;
	VEC(const struct trace_object *) object_of_id;
};

void share_ids_deinit(struct share_ids *ids);

/* Returns a copy of a string, or NULL for NULL. Copies of equal strings have the same address. */
const char *share_ids_keep(struct share_ids *ids, const char *text);

/* An actor is a thread's name or, for a wait that no thread ended, the way in which it did end. */
struct actor {
	const char *thread; /* NULL unless `end` is CHAIN_END_NONE */
	enum chain_end end;
};

uint32_t share_id_of_actor(struct share_ids *ids, struct actor actor);
struct actor share_ids_actor(const struct share_ids *ids, uint32_t id);

static inline uint32_t share_id_of_thread(struct share_ids *ids, const char *name)
{
	return share_id_of_actor(ids, (struct actor){ .thread = name });
}

/* `object` is an id of the trace's, which must outlive `ids`. */
uint32_t share_id_of_object(struct share_ids *ids, const struct trace *trace, uint32_t object);

static inline const struct trace_object *share_ids_object(const struct share_ids *ids, uint32_t id)
{
	return ids->object_of_id.items[id];
}

enum {
	ROUTE_MAX_THREADS = 4
};

/* How the critical path led from the command to a cause: the last few threads that waited. */
struct route {
	const char *threads[ROUTE_MAX_THREADS]; /* the nearest to the cause first, and then NULL */
	/* What the nearest one waited for and in which function. Either may be NULL. */
	const char *label, *caller;
	uint32_t object; /* that it slept on: see share_ids_object() */
	bool has_more;   /* there were more threads before these */
};

uint32_t share_id_of_route(struct share_ids *ids, const struct route *route);
const struct route *share_ids_route(const struct share_ids *ids, uint32_t id);

/* Where threads of one name waited for work. */
struct idle_place {
	const char *thread;
	const char *function, *source; /* either may be NULL */
};

uint32_t share_id_of_idle_place(struct share_ids *ids, struct idle_place place);
const struct idle_place *share_ids_idle_place(const struct share_ids *ids, uint32_t id);
