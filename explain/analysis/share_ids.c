#include "explain/analysis/share_ids.h"

void share_ids_deinit(struct share_ids *ids)
{
	interner_deinit(&ids->strings);
	interner_deinit(&ids->actors);
	interner_deinit(&ids->objects);
	interner_deinit(&ids->routes);
	interner_deinit(&ids->idle_places);
	vec_deinit(&ids->object_of_id);
}

const char *share_ids_keep(struct share_ids *ids, const char *text)
{
	return text ? interned_string(&ids->strings, intern_string(&ids->strings, text)) : NULL;
}

uint32_t share_id_of_actor(struct share_ids *ids, struct actor actor)
{
	uint32_t key[] = { actor.end, intern_string(&ids->strings, actor.thread ?: "") };
	return intern(&ids->actors, key, sizeof(key));
}

struct actor share_ids_actor(const struct share_ids *ids, uint32_t id)
{
	const uint32_t *key = interned_data(&ids->actors, id);
	return (struct actor){ key[0] == CHAIN_END_NONE ? interned_string(&ids->strings, key[1])
							: NULL,
			       key[0] };
}

uint32_t share_id_of_object(struct share_ids *ids, const struct trace *trace, uint32_t object)
{
	if (!object)
		return 0;
	/* The trace has two objects for an address that read as a mutex at only some sleeps. */
	const struct trace_object *found = &trace->objects.items[object];
	bool is_futex = object_is_futex(found);
	uint64_t key[] = { is_futex, is_futex ? found->address : object };
	uint32_t id = intern(&ids->objects, key, sizeof(key));
	*vec_slot(&ids->object_of_id, id) = found;
	return id;
}

uint32_t share_id_of_route(struct share_ids *ids, const struct route *route)
{
	/* The bytes of the struct are its key, so its padding must be zeroes too. */
	struct route kept;
	memset(&kept, 0, sizeof(kept));
	for (size_t i = 0; i < ROUTE_MAX_THREADS; i++)
		kept.threads[i] = share_ids_keep(ids, route->threads[i]);
	kept.label = share_ids_keep(ids, route->label);
	kept.caller = share_ids_keep(ids, route->caller);
	kept.object = route->object;
	kept.has_more = route->has_more;
	return intern(&ids->routes, &kept, sizeof(kept));
}

const struct route *share_ids_route(const struct share_ids *ids, uint32_t id)
{
	return interned_data(&ids->routes, id);
}

uint32_t share_id_of_idle_place(struct share_ids *ids, struct idle_place place)
{
	struct idle_place kept = { share_ids_keep(ids, place.thread),
				   share_ids_keep(ids, place.function),
				   share_ids_keep(ids, place.source) };
	return intern(&ids->idle_places, &kept, sizeof(kept));
}

const struct idle_place *share_ids_idle_place(const struct share_ids *ids, uint32_t id)
{
	return interned_data(&ids->idle_places, id);
}
