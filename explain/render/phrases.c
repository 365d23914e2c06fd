#include "explain/render/phrases.h"

#include "base/alloc.h"
#include "explain/render/object_text.h"
#include "explain/render/screen.h"

enum {
	MOST_LISTED = 3,
	LEAST_LISTED_ONE_IN = 20, /* a smaller part of the whole is not worth listing */
};

void phrase_add_call_path(struct buf *out, const struct call_path *path)
{
	if (!path->call)
		return;
	buf_add_string(out, path->call);
	if (path->callers[0])
		buf_printf(out, " under %s", path->callers[0]);
	if (path->callers[1])
		buf_printf(out, " (from %s)", path->callers[1]);
}

void phrase_add_sample_site(struct buf *out, const struct sample_site *site)
{
	static const struct {
		const char *before, *after;
	} around[] = {
		[SAMPLE_NO_STACK] = { "", "" },
		[SAMPLE_IN_FUNCTION] = { "", "" },
		[SAMPLE_IN_KERNEL_CALL] = { "the kernel (", ")" },
		[SAMPLE_UNNAMED_IN_FILE] = { "unnamed code of ", "" },
		[SAMPLE_UNNAMED_ANYWHERE] = { "unnamed code", "" },
	};
	buf_add_string(out, around[site->kind].before);
	buf_add(out, site->name, site->name_length);
	buf_add_string(out, around[site->kind].after);
}

/* "waiting for the disk in fsync under save" */
static void add_own_activity(struct buf *out, const struct cause *cause,
			     const struct call_path *path)
{
	const char *state = cause->is_nap ? "sleeping" : chain_ends[cause->end].state;
	if (!path->call) {
		buf_add_string(out, *state ? state : "in no known function");
		return;
	}
	buf_printf(out, "%s%sin ", state, *state ? " " : "");
	phrase_add_call_path(out, path);
}

/* "waiting for the disk in fsync under save, through jbd2" */
static void add_clients_activity(struct buf *out, const struct cause *cause,
				 const struct call_path *path)
{
	const char *state = chain_ends[cause->end].state;
	if (cause->end == CHAIN_END_DISK)
		buf_printf(out, "%s ", state);
	buf_add_string(out, path->call ? "in " : "in the kernel");
	phrase_add_call_path(out, path);
	if (cause->end == CHAIN_END_DISK)
		buf_printf(out, ", through %s", cause->thread);
	else
		buf_printf(out, ", while the kernel's %s was %s", cause->thread,
			   *state ? state : "its waker");
}

static void add_activity(struct buf *out, const struct cause *cause, const struct call_path *path)
{
	(cause->client ? add_clients_activity : add_own_activity)(out, cause, path);
}

void phrase_add_cause(struct buf *out, const struct cause *cause)
{
	buf_printf(out, "%s: ", cause_subject(cause));
	add_activity(out, cause, &cause->path);
}

void phrase_add_gist(struct buf *out, const struct cause *cause)
{
	struct call_path nearest = { cause->path.call, { cause->path.callers[0], NULL } };
	add_activity(out, cause, &nearest);
}

static bool is_worth_listing(size_t listed, uint64_t ns, uint64_t whole_ns)
{
	return listed < MOST_LISTED && ns >= whole_ns / LEAST_LISTED_ONE_IN;
}

static void add_percent(struct buf *out, uint64_t ns, uint64_t whole_ns)
{
	buf_printf(out, " %s", screen_percent((double)ns, (double)whole_ns).text);
}

static void add_hot_spots(struct buf *out, const struct cause *cause)
{
	size_t listed = 0;
	vec_foreach (spot, &cause->hot_spots) {
		if (!is_worth_listing(listed, spot->ns, cause->hot_spots_whole_ns))
			break;
		buf_add_string(out, listed++ ? ", " : "in ");
		phrase_add_sample_site(out, &spot->site);
		add_percent(out, spot->ns, cause->hot_spots_whole_ns);
	}
}

void phrase_add_detail(struct buf *out, const struct causes *causes, const struct cause *cause)
{
	CLEANUP(buf_deinit) struct buf list = { 0 };
	if (cause->end == CHAIN_END_RUNNING) {
		add_hot_spots(out, cause);
	} else if (cause->end == CHAIN_END_RUNNABLE) {
		if (phrase_add_shares(&list, &causes->ids, &cause->cpu_holders, cause->ns,
				      phrase_add_actor))
			buf_printf(out, "last on that CPU: %s", buf_string(&list));
	} else if (phrase_add_objects(&list, &causes->ids, &cause->objects, cause->ns)) {
		buf_printf(out, "on %s", buf_string(&list));
	}
}

const char *phrase_wait_label(const struct wait *wait)
{
	return wait->for_cpu ? "a CPU" : wait->site.label ?: "a wakeup";
}

void phrase_add_waiters(struct buf *out, const struct causes *causes, const struct wait *wait)
{
	phrase_add_actor(out, &causes->ids, shares_top(&wait->threads).id);
	if (wait->threads.portions.count > 1)
		buf_printf(out, " and %zu more", wait->threads.portions.count - 1);
}

void phrase_add_actor(struct buf *out, const struct share_ids *ids, uint32_t id)
{
	struct actor actor = share_ids_actor(ids, id);
	buf_add_string(out, actor.thread ?: chain_ends[actor.end].waker);
}

void phrase_add_actor_label(struct buf *out, const struct share_ids *ids, uint32_t id)
{
	struct actor actor = share_ids_actor(ids, id);
	buf_add_string(out, actor.thread ?: chain_ends[actor.end].label);
}

void phrase_add_object(struct buf *out, const struct share_ids *ids, uint32_t id)
{
	object_text_add(out, share_ids_object(ids, id));
}

void phrase_add_route(struct buf *out, const struct share_ids *ids, uint32_t id)
{
	const struct route *route = share_ids_route(ids, id);
	buf_add_string(out, route->has_more ? "reached through ... > " : "reached through ");
	for (size_t i = ROUTE_MAX_THREADS; i--;)
		if (route->threads[i])
			buf_printf(out, "%s%s", route->threads[i], i ? " > " : "");
	if (route->label)
		buf_printf(out, ", which waited for %s", route->label);
	if (route->object) {
		buf_add_string(out, " (");
		phrase_add_object(out, ids, route->object);
		buf_add_char(out, ')');
	}
	if (route->caller)
		buf_printf(out, " in %s", route->caller);
}

void phrase_add_idle_place(struct buf *out, const struct share_ids *ids, uint32_t id)
{
	const struct idle_place *place = share_ids_idle_place(ids, id);
	buf_add_string(out, place->thread);
	if (place->function)
		buf_printf(out, " in %s", place->function);
}

bool phrase_add_shares(struct buf *out, const struct share_ids *ids, const struct shares *shares,
		       uint64_t whole_ns, phrase_of_id *add_id)
{
	size_t listed = 0;
	vec_foreach (portion, &shares->portions) {
		if (!is_worth_listing(listed, portion->ns, whole_ns))
			break;
		if (!portion->id)
			continue;
		buf_add_string(out, listed++ ? ", " : "");
		add_id(out, ids, portion->id);
		add_percent(out, portion->ns, whole_ns);
	}
	return listed;
}

bool phrase_add_objects(struct buf *out, const struct share_ids *ids, const struct shares *objects,
			uint64_t whole_ns)
{
	uint64_t ns = 0;
	size_t count = 0;
	vec_foreach (portion, &objects->portions) {
		ns += portion->id ? portion->ns : 0;
		count += portion->id != 0;
	}
	if (!count || !is_worth_listing(0, ns, whole_ns))
		return false;
	phrase_add_object(out, ids, shares_top_known(objects).id);
	if (count > 1)
		buf_printf(out, " and %zu more", count - 1);
	return true;
}
