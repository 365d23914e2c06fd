#include "explain/analysis/choose_answer.h"

#include "base/clock.h"
#include "explain/analysis/unseen_goroutines.h"
#include "explain/analysis/witnesses.h"
#include "trace/waits/sleeps.h"

/* One wait of this length is a stall, however little the rest comes to. */
#define NOTABLE_WAIT_NS (50 * NS_PER_MS)

/* Other filters choose among waits, and leave nothing to weigh the time on a CPU against. */
static bool sees_whole_threads(const struct filter *filter)
{
	return !filter->matches.count && !filter->states[0] && !filter->has_min && !filter->has_max;
}

static bool is_busy(const struct explanation *explanation)
{
	return explanation->running.ns / 2 > explanation->causes.total_ns &&
	       explanation->running.ns > explanation_length_ns(explanation) / 4;
}

/*
 * Some wait is always the largest. It is no answer if all of them come to a twentieth of the time,
 * or to a tenth and less than the work that was done, and none is long.
 */
static bool is_quiet(const struct explanation *explanation)
{
	uint64_t length_ns = explanation_length_ns(explanation),
		 waited_ns = explanation->causes.total_ns;
	vec_foreach (wait, &explanation->waits)
		if (wait->stats.longest_ns >= NOTABLE_WAIT_NS)
			return false;
	return explanation->idle_ns > length_ns / 2 &&
	       (waited_ns < length_ns / 20 ||
		(waited_ns < length_ns / 10 && waited_ns < explanation->running.ns));
}

static const struct wait *wait_most_explained_by(const struct explanation *explanation,
						 const struct cause *cause, bool only_others)
{
	const struct wait *best = NULL;
	uint64_t best_ns = 0;
	vec_foreach (wait, &explanation->waits) {
		uint64_t ns =
			shares_ns_of(only_others ? &wait->others_causes : &wait->causes, cause->id);
		if (ns > best_ns) {
			best = wait;
			best_ns = ns;
		}
	}
	return best;
}

/* A lock that is never released is the answer even beside larger waits, which do come to an end. */
static bool is_stuck_place(const struct explanation *explanation, const struct cause *cause)
{
	uint64_t length_ns = explanation_length_ns(explanation);
	const struct cause *largest = explanation->causes.ranked.items[0];
	if (!cause->is_stuck || cause->client || cause->ns < length_ns / 4 || !cause->who.span)
		return false;
	/* Where others wait behind it, the way there is worth more than a list of places. */
	return cause->others_ns < cause->ns / 3 &&
	       (cause->class == WAIT_LOCK ? cause->own_ns >= length_ns / 2 || largest == cause
					  : largest->is_stuck);
}

static struct witness_choice choice_of(const struct answer *answer, const struct cause *cause)
{
	return (struct witness_choice){ answer->wait ? answer->wait->number : 0, cause,
					answer->job };
}

static struct party holder_of(const struct explanation *explanation, const struct answer *answer,
			      const struct cause *cause)
{
	if (cause->end != CHAIN_END_RUNNABLE)
		return witnesses_holders(explanation, choice_of(answer, cause), NULL);
	struct portion top = shares_top_known(&cause->cpu_holders);
	if (top.ns <= cause->ns / 2)
		return (struct party){ 0 };
	return witnesses_holders(explanation, choice_of(answer, cause),
				 share_ids_actor(&explanation->causes.ids, top.id).thread);
}

static void add_part(struct answer *answer, const struct explanation *explanation,
		     const struct cause *cause, uint64_t ns)
{
	answer->parts[answer->part_count++] =
		(struct answer_part){ cause, ns, cause->who,
				      holder_of(explanation, answer, cause) };
}

static void find_stuck_places(struct answer *answer, const struct explanation *explanation)
{
	vec_foreach (cause, &explanation->causes.ranked)
		if (is_stuck_place(explanation, *cause) &&
		    answer->stuck_places++ < ANSWER_MAX_PARTS)
			add_part(answer, explanation, *cause, (*cause)->ns);
	if (answer->part_count)
		answer->focus = wait_most_explained_by(explanation, answer->parts[0].cause, false);
}

static enum answer_kind choose_kind(const struct explanation *explanation,
				    const struct answer *answer)
{
	const struct filter *filter = explanation->selection.filter;
	if (explanation->deadlocks.count)
		return ANSWER_DEADLOCK;
	if (answer->stuck_places)
		return ANSWER_STUCK;
	if (sees_whole_threads(filter) && is_busy(explanation))
		return ANSWER_BUSY;
	if (!filter_chooses_waits(filter) && is_quiet(explanation))
		return ANSWER_QUIET;
	if (explanation->causes.ranked.count)
		return explanation->of_command ? ANSWER_COMMAND_CAUSE : ANSWER_WAIT_CAUSE;
	if (explanation->idle_ns)
		return ANSWER_ALL_IDLE;
	return filter_is_set(filter) ? ANSWER_NONE_PASSES : ANSWER_NO_WAITS;
}

/* The time of a cause that a sentence about the answer's wait and job speaks of. */
static uint64_t told_ns(const struct answer *answer, const struct cause *cause)
{
	if (!answer->wait)
		return answer->job ? shares_ns_of(&cause->jobs, answer->job) : cause->ns;
	return answer->job ? map_get(&answer->wait->ns_by_cause_and_job,
				     map_pair(cause->id, answer->job))
			   : shares_ns_of(&answer->wait->causes, cause->id);
}

static uint32_t choose_job(struct answer answer, const struct cause *cause)
{
	uint64_t whole_ns = told_ns(&answer, cause);
	vec_foreach (job, &cause->jobs.portions) {
		answer.job = job->id;
		if (job->id && told_ns(&answer, cause) > whole_ns / 2)
			return job->id;
	}
	return 0;
}

/*
 * A runner-up is the same party's, and has a tenth of all time and a quarter of the first part's.
 */
static void add_runners_up(struct answer *answer, const struct explanation *explanation)
{
	const struct causes *causes = &explanation->causes;
	const struct cause *first = answer->parts[0].cause;
	while (answer->part_count < ANSWER_MAX_PARTS) {
		const struct cause *best = NULL;
		vec_foreach (cause, &causes->ranked) {
			bool is_told = false;
			for (size_t i = 0; i < answer->part_count; i++)
				is_told |= answer->parts[i].cause == *cause;
			if (!is_told && cause_subject(*cause) == cause_subject(first) &&
			    (*cause)->program == first->program &&
			    (!best || told_ns(answer, *cause) > told_ns(answer, best)))
				best = *cause;
		}
		uint64_t ns = best ? told_ns(answer, best) : 0;
		if (!ns || ns < causes->total_ns / 10 || ns < answer->parts[0].ns / 4)
			return;
		add_part(answer, explanation, best, ns);
	}
}

/*
 * A command is expected to wait for its own children and stages. Its way out to others is worth
 * telling.
 */
static void keep_telling_hops(struct way *way, struct explanation *explanation)
{
	const struct trace *trace = explanation->trace;
	uint32_t first = 0;
	for (; first < way->hop_count; first++) {
		const struct span *sleep = way->hops[first].span;
		struct wait_site site =
			sleep_site(trace, &explanation->sites, span_kind(trace, sleep));
		/* Python's locks are semaphores. */
		if (site.class == WAIT_LOCK || site.class == WAIT_SOCKET_READ ||
		    (site.class == WAIT_SEMAPHORE && site.path.source) ||
		    trace->threads.items[sleep->other].role != ROLE_TARGET)
			break;
	}
	way->hop_count -= first;
	way->has_more_hops &= !first;
	memmove(way->hops, way->hops + first, way->hop_count * sizeof(*way->hops));
}

static void tell_cause(struct answer *answer, struct explanation *explanation,
		       const struct cause *cause)
{
	answer->focus = answer->wait ?: wait_most_explained_by(explanation, cause, false);
	answer->job = choose_job(*answer, cause);
	add_part(answer, explanation, cause, told_ns(answer, cause));
	add_runners_up(answer, explanation);

	answer->way = witnesses_way(explanation, choice_of(answer, cause));
	if (!answer->way.subject.ns)
		answer->way.subject = cause->who;
	answer->way.subject.job = answer->job;
	if (explanation->of_command)
		keep_telling_hops(&answer->way, explanation);
	else if (!answer->wait && !explanation->whole)
		answer->way.hop_count = 0;
}

static void tell_largest_cause(struct answer *answer, struct explanation *explanation)
{
	const struct cause *cause = explanation->causes.ranked.items[0];
	if (cause->others_ns > cause->ns / 3) {
		answer->wait = wait_most_explained_by(explanation, cause, true);
		uint32_t largest = shares_top(&answer->wait->others_causes).id;
		cause = explanation->causes.by_id.items[largest];
	}
	tell_cause(answer, explanation, cause);
}

struct answer answer_of_cause(struct explanation *explanation, const struct cause *cause)
{
	struct answer answer = { .kind = ANSWER_WAIT_CAUSE };
	tell_cause(&answer, explanation, cause);
	unseen_goroutines_find(&answer, explanation);
	return answer;
}

struct answer answer_choose(struct explanation *explanation)
{
	struct answer answer = { 0 };
	if (!explanation->of_command && !explanation->deadlocks.count)
		find_stuck_places(&answer, explanation);
	answer.kind = choose_kind(explanation, &answer);
	if (answer.kind == ANSWER_COMMAND_CAUSE || answer.kind == ANSWER_WAIT_CAUSE)
		tell_largest_cause(&answer, explanation);
	unseen_goroutines_find(&answer, explanation);
	return answer;
}
