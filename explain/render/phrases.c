#include "explain/render/phrases.h"

#include "base/alloc.h"
#include "explain/analysis/witnesses.h"
#include "explain/render/limit_text.h"
#include "explain/render/object_text.h"
#include "explain/render/party_text.h"
#include "explain/render/screen.h"

enum {
	MOST_LISTED = 3,
	LEAST_LISTED_ONE_IN = 20, /* a smaller part of the whole is not worth listing */
};

void phrase_add_function(struct buf *out, const char *function, const char *source)
{
	buf_add_string(out, function);
	if (source)
		buf_printf(out, " (%s)", source);
}

void phrase_add_call_path(struct buf *out, const struct call_path *path)
{
	if (!path->call)
		return;
	phrase_add_function(out, path->entry ?: path->call, path->entry ? path->call : NULL);
	if (path->callers[0])
		buf_printf(out, " under %s", path->callers[0]);
	if (path->source || path->callers[1])
		buf_printf(out, " (%s%s%s%s)", path->source ?: "",
			   path->source && path->callers[1] ? ", " : "",
			   path->callers[1] ? "from " : "", path->callers[1] ?: "");
}

void phrase_add_sample_site(struct buf *out, const struct sample_site *site)
{
	static const struct {
		const char *before, *after;
	} around[] = {
		[SAMPLE_NO_STACK] = { "", "" },
		[SAMPLE_IN_FUNCTION] = { "", "" },
		[SAMPLE_IN_KERNEL_CALL] = { "the kernel (", ")" },
		[SAMPLE_IN_COLLECTOR] = { "garbage collection", "" },
		[SAMPLE_UNNAMED_IN_FILE] = { "unnamed code of ", "" },
		[SAMPLE_UNNAMED_ANYWHERE] = { "unnamed code", "" },
	};
	buf_add_string(out, around[site->kind].before);
	buf_add(out, site->name, site->kind == SAMPLE_NO_STACK ? 0 : site->name_length);
	buf_add_string(out, around[site->kind].after);
	if (site->own) {
		buf_add_string(out, site->kind == SAMPLE_NO_STACK ? "" : " under ");
		phrase_add_function(out, site->own, site->source);
	}
}

/* Completes "was". It adds nothing if the trace says nothing. */
static void add_state(struct buf *out, const struct cause *cause)
{
	const struct reason_info *reason = &reasons[cause->reason];
	if (cause->reason == REASON_HOLDS_EVENT_LOOP)
		buf_add_string(out, "holding up its event loop, ");
	if (cause->reason == REASON_CPU_THROTTLED || cause->reason == REASON_IO_THROTTLED) {
		buf_add_string(out, cause->limit ? "throttled by " : "throttled by a CPU quota");
		if (cause->limit)
			limit_text_add(out, cause->limit);
	} else if (cause->callee) {
		buf_add_string(out, "waiting for ");
		object_text_add_address(out, cause->callee);
		buf_add_string(out, " to answer");
	} else if (cause->reason == REASON_PUT_ASIDE) {
		buf_add_string(out, cause->end == CHAIN_END_TIMER
					    ? "keeping the request for a timer"
					    : "keeping the request aside");
	} else if (cause->end == CHAIN_END_RUNNING && reason->busy) {
		buf_add_string(out, reason->busy);
	} else if (cause->end == CHAIN_END_DEADLOCK || cause->end == CHAIN_END_RUNNABLE ||
		   (!cause->label && !reason->label)) {
		buf_add_string(out, chain_ends[cause->end].state);
	} else if (cause->is_stuck) {
		buf_printf(out, "stuck waiting for %s", cause->label ?: reason->label);
	} else if (cause->end == CHAIN_END_NEVER_WOKEN) {
		buf_printf(out, "still waiting at the end for %s", cause->label ?: reason->label);
	} else if (cause->reason == REASON_LOCK_POLLING) {
		buf_printf(out, "sleeping between tries for %s", cause->label);
	} else if (reason->label) {
		buf_printf(out, "waiting for %s", reason->label);
	} else if (cause->end == CHAIN_END_TIMER && cause->class == WAIT_LOCK) {
		buf_printf(out, "waiting for %s until a timeout", cause->label);
	} else {
		buf_add_string(out, cause->is_nap ? "sleeping" : chain_ends[cause->end].state);
	}
}

/* "waiting for the disk in fsync under save" */
static void add_own_activity(struct buf *out, const struct cause *cause,
			     const struct call_path *path)
{
	size_t start = out->size;
	add_state(out, cause);
	if (path->call)
		buf_add_string(out, out->size > start ? " in " : "in ");
	else if (out->size == start)
		buf_add_string(out, "in no known function");
	phrase_add_call_path(out, path);
}

/* "waiting for the disk in fsync under save, through jbd2" */
static void add_clients_activity(struct buf *out, const struct cause *cause,
				 const struct call_path *path)
{
	const char *state = chain_ends[cause->end].state;
	if (cause->end == CHAIN_END_DISK || reasons[cause->reason].label || cause->limit) {
		add_own_activity(out, cause, path);
		buf_printf(out, ", through %s", cause->kernel_thread ?: cause->thread);
		return;
	}
	buf_add_string(out, path->call ? "in " : "in the kernel");
	phrase_add_call_path(out, path);
	buf_printf(out, ", while the kernel's %s was %s", cause->kernel_thread ?: cause->thread,
		   *state ? state : "its waker");
}

static void add_activity(struct buf *out, const struct cause *cause, const struct call_path *path)
{
	(cause->client ? add_clients_activity : add_own_activity)(out, cause, path);
}

/*
 * Who started a small tool says more than the tool, but who started a server long ago says nothing.
 */
bool phrase_add_subject(struct buf *out, const struct causes *causes, const struct cause *cause,
			const struct party *who)
{
	const struct trace *trace = causes->ids.trace;
	if (!who->ns) {
		party_text_add_family(out, trace, cause_subject(cause));
		return false;
	}
	bool has_starter =
		(who->is_newborn || (cause->is_nap && !cause->path.callers[0] && !who->tid)) &&
		!cause->path.source &&
		!(cause->hot_spots.ranked.count && cause->hot_spots.ranked.items[0].site.source) &&
		trace->processes.jobs.items[who->job].starter;
	party_text_add(out, trace, who, PARTY_ANY | (has_starter ? PARTY_WITH_STARTER : 0));
	return has_starter;
}

void phrase_add_cause(struct buf *out, const struct causes *causes, const struct cause *cause)
{
	/* A row stands for all of the cause, so it names a job only if there is no other. */
	struct party who = cause->who;
	if (shares_ns_of(&cause->jobs, who.job) < cause->ns)
		who.job = 0;
	phrase_add_subject(out, causes, cause, &who);
	buf_add_string(out, ": ");
	add_activity(out, cause, &cause->path);
}

void phrase_add_cause_in_general(struct buf *out, const struct causes *causes,
				 const struct cause *cause)
{
	size_t start = out->size;
	party_text_add_family(out, causes->ids.trace, cause_subject(cause));
	if (cause->program && !text_starts_with(cause->program, buf_string(out) + start))
		buf_printf(out, " (in %s)", cause->program);
	buf_add_string(out, ": ");
	add_activity(out, cause, &cause->path);
}

void phrase_add_gist(struct buf *out, const struct cause *cause)
{
	struct call_path nearest = cause->path;
	nearest.callers[1] = NULL;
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

void phrase_add_hot_spots(struct buf *out, const struct hot_spots *spots)
{
	size_t listed = 0;
	vec_foreach (spot, &spots->ranked) {
		if (!is_worth_listing(listed, spot->ns, spots->whole_ns))
			break;
		buf_add_string(out, listed++ ? ", " : "in ");
		phrase_add_sample_site(out, &spot->site);
		add_percent(out, spot->ns, spots->whole_ns);
	}
}

static void add_job(struct buf *out, const struct share_ids *ids, uint32_t id)
{
	const struct job *job = &ids->trace->processes.jobs.items[id];
	buf_printf(out, "%s%s%s", job->name, job->starter ? " from " : "", job->starter ?: "");
}

void phrase_add_detail(struct buf *out, const struct causes *causes, const struct cause *cause)
{
	CLEANUP(buf_deinit) struct buf list = { 0 };
	size_t start = out->size;
	if (cause->end == CHAIN_END_RUNNING) {
		phrase_add_hot_spots(out, &cause->hot_spots);
	} else if (cause->end == CHAIN_END_RUNNABLE) {
		if (phrase_add_shares(&list, &causes->ids, &cause->cpu_holders, cause->ns,
				      phrase_add_actor))
			buf_printf(out, "on that CPU: %s", buf_string(&list));
	} else if (!cause->callee &&
		   phrase_add_objects(&list, &causes->ids, &cause->objects, cause->ns)) {
		buf_printf(out, "on %s", buf_string(&list));
	}
	list.size = 0;
	if (shares_top(&cause->jobs).ns < cause->ns &&
	    phrase_add_shares(&list, &causes->ids, &cause->jobs, cause->ns, add_job))
		buf_printf(out, "%sas %s", out->size > start ? "; " : "", buf_string(&list));
}

const char *phrase_wait_label(const struct wait *wait)
{
	return wait->limit ? "its CPU quota" : wait->for_cpu ? "a CPU" : wait->site.label ?: "a wakeup";
}

void phrase_add_waiters(struct buf *out, const struct explanation *explanation,
			const struct wait *wait)
{
	struct party who =
		witnesses_waiters(explanation, (struct witness_choice){ .wait = wait->number });
	who.title = NULL;
	if (who.ns)
		party_text_add(out, explanation->trace, &who, PARTY_ALL);
	else
		phrase_add_actor(out, &explanation->causes.ids, shares_top(&wait->threads).id);
}

void phrase_add_actor(struct buf *out, const struct share_ids *ids, uint32_t id)
{
	struct actor actor = share_ids_actor(ids, id);
	if (actor.thread)
		party_text_add_family(out, ids->trace, actor.thread);
	else
		buf_add_string(out, chain_ends[actor.end].waker);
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
		if (route->threads[i]) {
			party_text_add_family(out, ids->trace, route->threads[i]);
			buf_add_string(out, i ? " > " : "");
		}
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
	party_text_add_family(out, ids->trace, place->thread);
	if (place->function) {
		buf_add_string(out, " in ");
		phrase_add_function(out, place->function, place->source);
	}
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
