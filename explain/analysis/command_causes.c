#include "explain/analysis/command_causes.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "explain/analysis/witnesses.h"
#include "trace/waits/sleeps.h"

/* A path has many steps, but few routes. This is all that decides one. The ids are the trace's. */
struct route_key {
	uint32_t waiter_kind; /* the sleep of the route's first thread */
	uint32_t names[ROUTE_MAX_THREADS];
	uint32_t has_more;
};

struct path_reader {
	struct explanation *explanation;
	struct interner keys;
	VEC(uint32_t) routes; /* by key, plus 1 */
	uint64_t spacing_ns, next_witness_ns;
	appearance_vec chain;
};

/*
 * Returns how many of the step's waiters come before the cause, of which kernel threads' clients
 * are part.
 */
static size_t find_subject(const struct explanation *explanation, const struct critical_step *step,
			   struct far_end *end)
{
	const struct trace *trace = explanation->trace;
	end->thread = explanation_name_in(explanation, step->thread, step->span);
	size_t left = step->waiter_count;
	for (uint32_t name = end->thread; left && explanation->kernel_names[name];) {
		const struct critical_waiter *waiter = &step->waiters[--left];
		name = explanation_name_in(explanation, waiter->thread, waiter->span);
		if (explanation->kernel_names[name])
			continue;
		end->client = name;
		end->client_job =
			thread_job_at(trace, &trace->threads.items[waiter->thread], step->start_ns);
		end->client_stack = span_kind(trace, waiter->span)->stack;
		end->object = span_kind(trace, waiter->span)->object;
	}
	return left;
}

/* Returns 0 if there is no route, or if it is only a parent that waits for its child. */
static uint32_t find_route(struct explanation *explanation, const struct route_key *key)
{
	if (!key->names[0])
		return 0;
	struct route route = { .has_more = key->has_more };
	for (size_t i = 0; i < ROUTE_MAX_THREADS; i++)
		if (key->names[i])
			route.threads[i] = explanation_name(explanation, key->names[i]);

	const struct span_kind *kind = &explanation->trace->kinds.items[key->waiter_kind];
	struct wait_site site = sleep_site(explanation->trace, &explanation->sites, kind);
	/* A shell that waits for a signal is waiting for its children too. */
	if (site.label && site.class != WAIT_CHILD && site.class != WAIT_SIGNAL) {
		route.label = site.label;
		route.caller = site.path.callers[0];
		if (site.class != WAIT_JOIN)
			route.object = explanation_object(explanation, kind->object);
	} else if (!key->names[1]) {
		return 0;
	}
	return share_id_of_route(&explanation->causes.ids, &route);
}

static uint32_t route_of(struct path_reader *reader, const struct critical_waiter *waiters,
			 size_t left)
{
	struct route_key key = { .waiter_kind = left ? waiters[left - 1].span->kind : 0 };
	for (size_t i = 0; left && i < ROUTE_MAX_THREADS; i++, left--)
		key.names[i] = explanation_name_in(reader->explanation, waiters[left - 1].thread,
						   waiters[left - 1].span);
	key.has_more = left > 0;
	uint32_t *route = vec_slot(&reader->routes, intern(&reader->keys, &key, sizeof(key)));
	if (!*route)
		*route = 1 + find_route(reader->explanation, &key);
	return *route - 1;
}

/* One witness stands for all the evenly spaced moments that fall in a part of a step. */
static void take_witness(struct path_reader *reader, const struct critical_step *step,
			 const struct cause *cause, struct appearance last)
{
	uint64_t end_ns = last.time_ns + last.ns;
	if (reader->next_witness_ns >= end_ns)
		return;
	uint64_t moments = (end_ns - reader->next_witness_ns - 1) / reader->spacing_ns + 1;
	last.time_ns = reader->next_witness_ns + moments / 2 * reader->spacing_ns;
	last.ns = moments * reader->spacing_ns;
	reader->next_witness_ns += last.ns;
	reader->chain.count = 0;
	for (size_t i = 0; i < step->waiter_count; i++)
		vec_push(&reader->chain,
			 (struct appearance){ step->waiters[i].thread, step->waiters[i].span,
					      last.time_ns, last.ns });
	vec_push(&reader->chain, last);
	witnesses_add(reader->explanation, 0, cause, &reader->chain);
}

struct divider {
	struct explanation *explanation;
	path_piece_visitor *visit;
	void *context;
};

static void divide_step(void *context, const struct critical_step *step)
{
	const struct divider *divider = context;
	const struct explanation *explanation = divider->explanation;
	const struct thread *thread = &explanation->trace->threads.items[step->thread];
	struct far_end subject = { 0 };
	size_t waiters_before = find_subject(explanation, step, &subject);
	/* Samples divide a step on a CPU, and so does an exec. */
	for (uint64_t now_ns = step->start_ns; now_ns < step->end_ns;) {
		struct far_end end = subject;
		struct appearance last = { step->thread, step->span, now_ns, 0 };
		uint64_t until_ns = explanation_describe_end(explanation, &end, &last);
		until_ns = MIN(until_ns, thread_next_exec_ns(thread, now_ns));
		end.job = thread_job_at(explanation->trace, thread, now_ns);
		end.object = subject.object ?: end.object;
		end.ns = last.ns = MIN(until_ns, step->end_ns) - now_ns;
		divider->visit(divider->context,
			       &(struct path_piece){ step, waiters_before, last, end });
		now_ns += end.ns;
	}
}

void command_causes_walk(struct explanation *explanation, path_piece_visitor *visit, void *context)
{
	critical_path_walk(explanation->trace, explanation->trace->command_thread,
			   explanation->from_ns, explanation->to_ns, divide_step,
			   &(struct divider){ explanation, visit, context });
}

static void add_piece(void *context, const struct path_piece *piece)
{
	struct path_reader *reader = context;
	struct explanation *explanation = reader->explanation;
	const struct critical_step *step = piece->step;
	const struct thread *thread = &explanation->trace->threads.items[step->thread];
	uint32_t route = route_of(reader, step->waiters, piece->waiters_before);
	struct cause *cause = explanation_add_end(explanation, &piece->end);
	if (piece->end.end == CHAIN_END_RUNNABLE)
		shares_add(&cause->cpu_holders,
			   explanation_cpu_holder(explanation, thread, step->span), piece->end.ns);
	shares_add(&cause->routes, route, piece->end.ns);
	take_witness(reader, step, cause, piece->last);
}

void command_causes_find(struct explanation *explanation)
{
	uint64_t spacing_ns = explanation_length_ns(explanation) / WITNESS_COUNT + 1;
	struct path_reader reader = { explanation, .spacing_ns = spacing_ns,
				      .next_witness_ns = explanation->from_ns + spacing_ns / 2 };
	command_causes_walk(explanation, add_piece, &reader);
	interner_deinit(&reader.keys);
	vec_deinit(&reader.routes);
	vec_deinit(&reader.chain);
}
