#include "explain/analysis/witnesses.h"

#include "base/alloc.h"
#include "trace/waits/sleeps.h"

enum {
	/*
	 * After this many steps over all chains, as in queues of thousands, no more witnesses are
	 * taken.
	 */
	MOST_STEPS = 8 << 20
};

static bool is_kernel(const struct explanation *explanation, const struct appearance *appearance)
{
	const struct trace *trace = explanation->trace;
	return explanation->kernel_names[thread_name_at(
		trace, &trace->threads.items[appearance->thread], appearance->time_ns)];
}

static struct wait_site site_of(struct explanation *explanation, const struct appearance *hop)
{
	return sleep_site(explanation->trace, &explanation->sites,
			  span_kind(explanation->trace, hop->span));
}

static bool is_same_queue(struct explanation *explanation, const struct appearance *a,
			  const struct appearance *b)
{
	const struct span_kind *x = span_kind(explanation->trace, a->span),
			       *y = span_kind(explanation->trace, b->span);
	if (x->stack == y->stack && x->object == y->object)
		return true;
	struct wait_site first = site_of(explanation, a), second = site_of(explanation, b);
	/* A lock that a program builds itself may give each waiter a futex of its own. */
	bool is_own_object = !x->owner_tid && object_is_futex(sleep_object(explanation->trace, x));
	return first.class == WAIT_LOCK && first.label == second.label &&
	       (explanation_object(explanation, x->object) ==
			explanation_object(explanation, y->object) ||
		(is_own_object && first.path.callers[0] == second.path.callers[0]));
}

static void add_hop(struct explanation *explanation, struct witness *witness,
		    const struct appearance *hop)
{
	if (span_kind(explanation->trace, hop->span)->flags & SPAN_STANDS_IN)
		return;
	if (witness->hop_count &&
	    (is_kernel(explanation, hop) ||
	     is_same_queue(explanation, &witness->hops[witness->hop_count - 1], hop)))
		return;
	if (witness->hop_count == WITNESS_MAX_HOPS) {
		memmove(&witness->hops[1], &witness->hops[2],
			(WITNESS_MAX_HOPS - 2) * sizeof(*hop));
		witness->hop_count--;
		witness->has_more_hops = true;
	}
	witness->hops[witness->hop_count++] = *hop;
}

void witnesses_add(struct explanation *explanation, uint32_t wait, const struct cause *cause,
		   const appearance_vec *chain)
{
	const struct trace *trace = explanation->trace;
	const struct appearance *subject = vec_last(chain);
	while (cause->client && subject > chain->items && is_kernel(explanation, subject))
		subject--;
	struct witness witness = { wait, cause, .subject = *subject,
				   .last_thread = vec_last(chain)->thread };
	for (const struct appearance *hop = chain->items; hop < subject; hop++)
		add_hop(explanation, &witness, hop);
	/* A waker is known by the name and the job that it has at the wake. */
	uint64_t named_ns =
		wait && subject > chain->items
			? span_end_ns(&trace->threads.items[subject[-1].thread], subject[-1].span)
			: subject->time_ns;
	witness.job = thread_job_at(trace, &trace->threads.items[subject->thread], named_ns);
	vec_push(&explanation->witnesses, witness);
}

/* Describes a chain as far_ends_find() would. */
static struct far_end far_end_of(const struct explanation *explanation, const appearance_vec *chain)
{
	const struct trace *trace = explanation->trace;
	struct far_end end = { 0 };
	vec_foreach (link, chain) {
		const struct appearance *below = link > chain->items ? link - 1 : link;
		const struct span_kind *kind = span_kind(trace, below->span);
		uint32_t name = link == below ? kind->name : kind->waker_name;
		uint64_t named_ns =
			link == below
				? link->time_ns
				: span_end_ns(&trace->threads.items[below->thread], below->span);
		if (!explanation->kernel_names[name]) {
			end.client = 0;
		} else if (link != below && !explanation->kernel_names[end.thread]) {
			end.client = end.thread;
			end.client_job = end.job;
			end.client_stack = kind->stack;
		}
		end.thread = name;
		end.job = thread_job_at(trace, &trace->threads.items[link->thread], named_ns);
	}
	explanation_describe_end(explanation, &end, vec_last(chain));
	return end;
}

static struct cause *follow(struct explanation *explanation, struct appearance first,
			    appearance_vec *chain)
{
	const struct trace *trace = explanation->trace;
	vec_push(chain, first);
	for (struct appearance link = first; link.span && span_has_waker(trace, link.span);) {
		link.thread = link.span->other;
		link.span = thread_span_at(&trace->threads.items[link.thread], link.time_ns);
		vec_push(chain, link);
	}
	explanation->witness_steps += chain->count;
	struct far_end end = far_end_of(explanation, chain);
	return explanation_cause_of(explanation, &end);
}

void witnesses_follow(struct explanation *explanation, uint32_t wait, struct appearance first)
{
	if (explanation->witness_steps > MOST_STEPS)
		return;
	appearance_vec chain = { 0 };
	const struct cause *cause = follow(explanation, first, &chain);
	witnesses_add(explanation, wait, cause, &chain);
	vec_deinit(&chain);
}

const struct cause *witnesses_cause_at(struct explanation *explanation, struct appearance first)
{
	appearance_vec chain = { 0 };
	const struct cause *cause = follow(explanation, first, &chain);
	vec_deinit(&chain);
	return cause;
}

static bool is_chosen(const struct witness *witness, struct witness_choice choice)
{
	return (!choice.wait || witness->wait == choice.wait) &&
	       (!choice.cause || witness->cause == choice.cause) &&
	       (!choice.job || witness->job == choice.job);
}

/* Ways are alike if their hops are of the same programs, and wait for the same things. */
static uint32_t shape_of(struct explanation *explanation, struct interner *shapes,
			 const struct witness *witness)
{
	const struct trace *trace = explanation->trace;
	const char *key[2 * WITNESS_MAX_HOPS + 1] = { "" };
	for (size_t i = 0; i < witness->hop_count; i++) {
		const struct appearance *hop = &witness->hops[i];
		key[2 * i + 1] =
			trace->processes.jobs
				.items[thread_job_at(trace, &trace->threads.items[hop->thread],
						     hop->time_ns)]
				.program;
		key[2 * i + 2] = site_of(explanation, hop).label ?: "";
	}
	return intern(shapes, key, sizeof(key));
}

struct way witnesses_way(struct explanation *explanation, struct witness_choice choice)
{
	CLEANUP(interner_deinit) struct interner shapes = { 0 };
	CLEANUP(shares_deinit) struct shares times = { 0 };
	vec_foreach (witness, &explanation->witnesses)
		if (is_chosen(witness, choice))
			shares_add(&times, shape_of(explanation, &shapes, witness),
				   witness->subject.ns);
	shares_rank(&times);

	struct way way = { 0 };
	appearance_vec hops[WITNESS_MAX_HOPS] = { 0 }, subjects = { 0 };
	vec_foreach (witness, &explanation->witnesses) {
		if (!is_chosen(witness, choice))
			continue;
		vec_push(&subjects, witness->subject);
		if (shape_of(explanation, &shapes, witness) != shares_top(&times).id)
			continue;
		way.hop_count = witness->hop_count;
		way.has_more_hops |= witness->has_more_hops;
		for (size_t i = 0; i < witness->hop_count; i++)
			vec_push(&hops[i], witness->hops[i]);
	}
	for (size_t i = 0; i < WITNESS_MAX_HOPS; i++) {
		way.hops[i] = party_find(explanation->trace, &hops[i]);
		vec_deinit(&hops[i]);
	}
	way.subject = party_find(explanation->trace, &subjects);
	vec_deinit(&subjects);
	return way;
}

static struct party finish_party(const struct explanation *explanation, appearance_vec *appearances)
{
	struct party party = party_find(explanation->trace, appearances);
	vec_deinit(appearances);
	return party;
}

struct party witnesses_waiters(const struct explanation *explanation, struct witness_choice choice)
{
	appearance_vec waiters = { 0 };
	vec_foreach (witness, &explanation->witnesses)
		if (is_chosen(witness, choice))
			vec_push(&waiters,
				 witness->hop_count ? witness->hops[0] : witness->subject);
	return finish_party(explanation, &waiters);
}

struct party witnesses_holders(const struct explanation *explanation, struct witness_choice choice,
			       const char *name)
{
	const struct trace *trace = explanation->trace;
	appearance_vec holders = { 0 };
	vec_foreach (witness, &explanation->witnesses) {
		struct appearance holder = witness->subject;
		const struct span_kind *kind = holder.span ? span_kind(trace, holder.span) : NULL;
		if (!is_chosen(witness, choice) || !kind ||
		    !(kind->state == SPAN_RUNNABLE || kind->flags & SPAN_HELD) ||
		    holder.span->other == THREAD_IDLE || holder.span->other == THREAD_UNKNOWN)
			continue;
		holder.thread = holder.span->other;
		const struct thread *thread = &trace->threads.items[holder.thread];
		holder.span = thread_span_at(thread, holder.time_ns);
		if (!name || strcmp(name, explanation_name(explanation,
							   thread_name_at(trace, thread,
									  holder.time_ns))) == 0)
			vec_push(&holders, holder);
	}
	return finish_party(explanation, &holders);
}

void witnesses_name_causes(struct explanation *explanation)
{
	const struct trace *trace = explanation->trace;
	AUTO_FREE appearance_vec *subjects =
		xcalloc(explanation->causes.by_id.count + 1, sizeof(*subjects));
	vec_foreach (witness, &explanation->witnesses) {
		vec_push(&subjects[witness->cause->id], witness->subject);
		explanation->causes.by_id.items[witness->cause->id]->kernel_thread =
			trace->names.items[trace->threads.items[witness->last_thread].name].raw;
	}
	vec_foreach (slot, &explanation->causes.by_id) {
		struct cause *cause = *slot;
		if (!cause)
			continue;
		cause->who = party_find(trace, &subjects[cause->id]);
		/* The estimates are scaled to the exact total. */
		vec_foreach (subject, &subjects[cause->id])
			shares_add(&cause->processes,
				   thread_process_at(&trace->threads.items[subject->thread],
						     subject->time_ns),
				   (uint64_t)((unsigned __int128)subject->ns * cause->ns /
					      (cause->who.ns ?: 1)));
		shares_rank(&cause->processes);
		vec_deinit(&subjects[cause->id]);
	}
}
