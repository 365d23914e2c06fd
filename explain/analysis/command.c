/* Divides a command's wall time over the causes on its critical path. */
#include "base/alloc.h"
#include "explain/analysis/critical.h"
#include "explain/analysis/explanation.h"

enum {
	LONGEST_ROUTE = 4 /* waiters that are told, from the far end */
};

/* What decides the words for a step. Equal ones are looked up once. */
struct step_key {
	uint32_t name, kind, client_kind, waiter_kind;
	uint32_t route[LONGEST_ROUTE];
	uint32_t cut;
};

struct step_words {
	struct cause *cause;
	uint32_t object, route;
};

struct path {
	struct explanation *explanation;
	struct interner keys;
	VEC(struct step_words) words; /* by key */
};

static struct step_key key_of(const struct explanation *explanation,
			      const struct critical_step *step)
{
	struct step_key key = { .name = explanation_name_in(explanation, step->thread, step->span),
				.kind = step->span ? step->span->kind : 0 };
	size_t left = step->waiter_count;
	/* Kernel threads are told as part of the call that waited for them. */
	for (uint32_t name = key.name; left && explanation->kernel_names[name];) {
		const struct critical_waiter *waiter = &step->waiters[--left];
		name = explanation_name_in(explanation, waiter->thread, waiter->span);
		if (!explanation->kernel_names[name])
			key.client_kind = waiter->span->kind;
	}
	if (left)
		key.waiter_kind = step->waiters[left - 1].span->kind;
	for (size_t i = 0; left && i < LONGEST_ROUTE; i++, left--)
		key.route[i] = explanation_name_in(explanation, step->waiters[left - 1].thread,
						   step->waiters[left - 1].span);
	key.cut = left > 0;
	return key;
}

/* "through sh > client, which waited for data from a socket (tcp 127.0.0.1:80) in get" */
static uint32_t route_text(struct explanation *explanation, const struct step_key *key)
{
	if (!key->route[0])
		return 0;
	const struct trace *trace = explanation->trace;
	CLEANUP(buf_deinit) struct buf text = { 0 };
	buf_add_string(&text, key->cut ? "reached through ... > " : "reached through ");
	for (size_t i = LONGEST_ROUTE; i--;)
		if (key->route[i])
			buf_printf(&text, "%s%s", explanation_name(explanation, key->route[i]),
				   i ? " > " : "");
	const struct span_kind *kind = &trace->kinds.items[key->waiter_kind];
	struct place place = sleep_place(trace, &explanation->places, kind->stack, kind->object);
	/* A shell that waits for a signal waits for its children. */
	if (place.label && place.class != WAIT_CHILD && place.class != WAIT_SIGNAL) {
		buf_printf(&text, ", which waited for %s", place.label);
		if (kind->object && place.class != WAIT_JOIN)
			buf_printf(&text, " (%s)", trace->objects.items[kind->object].name);
		if (place.callers[0])
			buf_printf(&text, " in %s", place.callers[0]);
	} else if (!key->route[1]) {
		return 0;
	}
	return explanation_intern(explanation, buf_string(&text));
}

static struct step_words find_words(struct explanation *explanation, const struct step_key *key)
{
	const struct span_kind *kinds = explanation->trace->kinds.items;
	const struct span_kind *kind = &kinds[key->kind], *client = &kinds[key->client_kind];
	struct activity activity = explanation_activity(explanation, key->name, kind);
	if (key->client_kind) {
		activity.client = explanation_name(explanation, client->name);
		activity.client_place = *places_get(&explanation->places, client->stack);
	}
	return (struct step_words){ causes_find(&explanation->causes, &activity),
				    explanation_object(explanation, client->object ?: kind->object),
				    route_text(explanation, key) };
}

/* The first sample of the span `index` that was taken after `time_ns`, or else the one past it. */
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
	struct path *path = context;
	struct explanation *explanation = path->explanation;
	struct step_key key = key_of(explanation, step);
	struct step_words *words = vec_slot(&path->words, intern(&path->keys, &key, sizeof(key)));
	if (!words->cause)
		*words = find_words(explanation, &key);

	struct cause *cause = words->cause;
	uint64_t ns = step->end_ns - step->start_ns;
	const struct trace *trace = explanation->trace;
	if (cause->ending == ENDING_RUNNING)
		add_running(explanation, cause, step);
	else if (cause->ending == ENDING_RUNNABLE)
		causes_add(&explanation->causes, cause, 0, ns);
	else
		causes_add(&explanation->causes, cause, trace->kinds.items[key.kind].stack, ns);
	if (cause->ending == ENDING_RUNNABLE)
		shares_add(&cause->holders,
			   explanation_holder(explanation, &trace->threads.items[step->thread],
					      step->span),
			   ns);
	shares_add(&cause->objects, words->object, ns);
	shares_add(&cause->routes, words->route, ns);
}

void explain_command(struct explanation *explanation)
{
	struct path path = { .explanation = explanation };
	critical_walk(explanation->trace, explanation->trace->command_thread, explanation->from_ns,
		      explanation->to_ns, add_step, &path);
	interner_deinit(&path.keys);
	vec_deinit(&path.words);
}
