#include "explain/analysis/command_causes.h"

#include "base/alloc.h"
#include "explain/analysis/critical_path.h"
#include "explain/rules/sleeps.h"

/*
 * A path has many steps, but few that differ. This is all that decides the cause, the object and
 * the route of a step, so that those are worked out only once. Names and kinds are the trace's.
 */
struct step_key {
	uint32_t name, kind;
	uint32_t client_kind; /* the sleep of a kernel thread's client, or 0 */
	uint32_t waiter_kind; /* the sleep of the route's first thread */
	uint32_t route[ROUTE_MAX_THREADS];
	uint32_t route_has_more;
};

struct step_finding {
	struct cause *cause;
	uint32_t object, route;
};

struct path_reader {
	struct explanation *explanation;
	struct interner keys;
	VEC(struct step_finding) findings; /* by key */
};

static struct step_key key_of(const struct explanation *explanation,
			      const struct critical_step *step)
{
	struct step_key key = { .name = explanation_name_in(explanation, step->thread, step->span),
				.kind = step->span ? step->span->kind : 0 };
	size_t left = step->waiter_count;
	/*
	 * Kernel threads and their client are part of the cause, so the route starts before them.
	 */
	for (uint32_t name = key.name; left && explanation->kernel_names[name];) {
		const struct critical_waiter *waiter = &step->waiters[--left];
		name = explanation_name_in(explanation, waiter->thread, waiter->span);
		if (!explanation->kernel_names[name])
			key.client_kind = waiter->span->kind;
	}
	if (left)
		key.waiter_kind = step->waiters[left - 1].span->kind;
	for (size_t i = 0; left && i < ROUTE_MAX_THREADS; i++, left--)
		key.route[i] = explanation_name_in(explanation, step->waiters[left - 1].thread,
						   step->waiters[left - 1].span);
	key.route_has_more = left > 0;
	return key;
}

/* Returns 0 if there is no route, or if it is only a parent that waits for its child. */
static uint32_t find_route(struct explanation *explanation, const struct step_key *key)
{
	if (!key->route[0])
		return 0;
	struct route route = { .has_more = key->route_has_more };
	for (size_t i = 0; i < ROUTE_MAX_THREADS; i++)
		if (key->route[i])
			route.threads[i] = explanation_name(explanation, key->route[i]);

	const struct span_kind *kind = &explanation->trace->kinds.items[key->waiter_kind];
	struct wait_site site = sleep_site(explanation->trace, &explanation->sites, kind);
	/* A shell that waits for a signal is waiting for its children too. */
	if (site.label && site.class != WAIT_CHILD && site.class != WAIT_SIGNAL) {
		route.label = site.label;
		route.caller = site.path.callers[0];
		if (site.class != WAIT_JOIN)
			route.object = explanation_object(explanation, kind->object);
	} else if (!key->route[1]) {
		return 0;
	}
	return share_id_of_route(&explanation->causes.ids, &route);
}

static struct step_finding analyse_step(struct explanation *explanation, const struct step_key *key)
{
	const struct span_kind *kinds = explanation->trace->kinds.items;
	const struct span_kind *kind = &kinds[key->kind], *client = &kinds[key->client_kind];
	struct activity activity = explanation_activity(explanation, key->name, kind);
	if (key->client_kind) {
		activity.client = explanation_name(explanation, client->name);
		activity.client_path = wait_sites_get(&explanation->sites, client->stack)->path;
	}
	struct step_finding finding = { .cause = causes_find(&explanation->causes, &activity) };
	finding.object = explanation_object(explanation, client->object ?: kind->object);
	finding.route = find_route(explanation, key);
	return finding;
}

/*
 * Returns the index of the first sample that the span `index` has after `time_ns`. If it has none,
 * that is the first sample of a later span, or the count of samples.
 */
static size_t sample_after(const struct thread *thread, uint32_t index, uint64_t time_ns)
{
	size_t low = 0, high = thread->samples.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct sample *sample = &thread->samples.items[middle];
		if (sample->span < index || (sample->span == index && sample->time_ns <= time_ns))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A sample owns the time since the one before it, and a span's last sample also owns the rest. */
static void add_running(struct explanation *explanation, struct cause *cause,
			const struct critical_step *step)
{
	const struct thread *thread = &explanation->trace->threads.items[step->thread];
	const struct sample *samples = thread->samples.items;
	uint32_t index = step->span - thread->spans.items;
	size_t next = sample_after(thread, index, step->start_ns);
	uint32_t stack = next && samples[next - 1].span == index ? samples[next - 1].stack : 0;
	for (uint64_t now_ns = step->start_ns, end_ns; now_ns < step->end_ns; now_ns = end_ns) {
		end_ns = step->end_ns;
		if (next < thread->samples.count && samples[next].span == index) {
			if (samples[next].time_ns < end_ns)
				end_ns = samples[next].time_ns;
			stack = samples[next++].stack;
		}
		if (end_ns > now_ns)
			causes_add(&explanation->causes, cause, stack, end_ns - now_ns);
	}
}

static void add_step(void *context, const struct critical_step *step)
{
	struct path_reader *reader = context;
	struct explanation *explanation = reader->explanation;
	struct step_key key = key_of(explanation, step);
	struct step_finding *finding =
		vec_slot(&reader->findings, intern(&reader->keys, &key, sizeof(key)));
	if (!finding->cause)
		*finding = analyse_step(explanation, &key);

	struct cause *cause = finding->cause;
	uint64_t ns = step->end_ns - step->start_ns;
	const struct trace *trace = explanation->trace;
	if (cause->end == CHAIN_END_RUNNING) {
		add_running(explanation, cause, step);
	} else if (cause->end == CHAIN_END_RUNNABLE) {
		const struct thread *thread = &trace->threads.items[step->thread];
		causes_add(&explanation->causes, cause, 0, ns);
		shares_add(&cause->cpu_holders,
			   explanation_cpu_holder(explanation, thread, step->span), ns);
	} else {
		causes_add(&explanation->causes, cause, trace->kinds.items[key.kind].stack, ns);
	}
	shares_add(&cause->objects, finding->object, ns);
	shares_add(&cause->routes, finding->route, ns);
}

void command_causes_find(struct explanation *explanation)
{
	struct path_reader reader = { .explanation = explanation };
	critical_path_walk(explanation->trace, explanation->trace->command_thread,
			   explanation->from_ns, explanation->to_ns, add_step, &reader);
	interner_deinit(&reader.keys);
	vec_deinit(&reader.findings);
}
