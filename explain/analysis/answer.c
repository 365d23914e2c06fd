#include "explain/analysis/answer.h"

static bool is_busy(const struct explanation *explanation)
{
	return explanation->running_ns / 2 > explanation->causes.total_ns &&
	       explanation->running_ns > explanation_length_ns(explanation) / 4;
}

static enum answer_kind choose_kind(const struct explanation *explanation)
{
	bool is_filtered = filter_is_set(explanation->selection.filter);
	if (explanation->deadlocks.count)
		return ANSWER_DEADLOCK;
	if (is_busy(explanation))
		return ANSWER_BUSY;
	if (explanation->idle_ns && !is_filtered &&
	    explanation->causes.total_ns < explanation_length_ns(explanation) / 1000)
		return ANSWER_QUIET;
	if (explanation->causes.ranked.count)
		return explanation->of_command ? ANSWER_COMMAND_CAUSE : ANSWER_WAIT_CAUSE;
	if (explanation->idle_ns)
		return ANSWER_ALL_IDLE;
	return is_filtered ? ANSWER_NONE_PASSES : ANSWER_NO_WAITS;
}

static const struct wait *wait_most_explained_by(const struct explanation *explanation,
						 const struct cause *cause)
{
	const struct wait *best = NULL;
	uint64_t best_ns = 0;
	vec_foreach (wait, &explanation->waits) {
		uint64_t ns = shares_ns_of(&wait->causes, cause->id);
		if (ns > best_ns) {
			best = wait;
			best_ns = ns;
		}
	}
	return best;
}

/* `thread` is a cause's, so that names can be compared by address. */
static bool has_thread(const struct causes *causes, const struct shares *actors, const char *thread)
{
	vec_foreach (portion, &actors->portions)
		if (portion->id && share_ids_actor(&causes->ids, portion->id).thread == thread)
			return true;
	return false;
}

static enum answer_relation relation_of(const struct causes *causes, const struct wait *wait,
					const struct cause *cause)
{
	if (shares_ns_of(&wait->others_causes, cause->id) <=
	    shares_ns_of(&wait->causes, cause->id) / 2)
		return RELATION_SAME_THREAD;
	if (!has_thread(causes, &wait->wakers, cause_subject(cause)))
		return RELATION_BEHIND;
	enum wait_class class = wait->site.class;
	if (class == WAIT_PIPE_READ || class == WAIT_SOCKET_READ || class == WAIT_POLL)
		return RELATION_SENDS_DATA;
	return class == WAIT_LOCK ? RELATION_HOLDS_LOCK : RELATION_BEHIND;
}

/*
 * A runner-up has a tenth of all time and a quarter of the first's, and lies behind the same wait.
 */
static void add_runners_up(struct answer *answer, const struct causes *causes)
{
	const struct cause *first = answer->causes[0];
	for (size_t i = 1; i < causes->ranked.count && i < ANSWER_MAX_CAUSES; i++) {
		const struct cause *cause = causes->ranked.items[i];
		if (cause->ns < causes->total_ns / 10 || cause->ns < first->ns / 4)
			break;
		if (cause_subject(cause) == cause_subject(first) &&
		    (!answer->wait || shares_ns_of(&answer->wait->causes, cause->id)))
			answer->causes[answer->cause_count++] = cause;
	}
}

struct answer answer_choose(const struct explanation *explanation)
{
	struct answer answer = { .kind = choose_kind(explanation) };
	if (answer.kind != ANSWER_COMMAND_CAUSE && answer.kind != ANSWER_WAIT_CAUSE)
		return answer;
	const struct causes *causes = &explanation->causes;
	const struct cause *cause = causes->ranked.items[0];
	answer.causes[answer.cause_count++] = cause;
	answer.wait = wait_most_explained_by(explanation, cause);
	if (answer.wait) {
		const struct shares *waiters = &answer.wait->threads;
		answer.relation = relation_of(causes, answer.wait, cause);
		answer.among_namesakes = waiters->portions.count == 1 &&
					 has_thread(causes, waiters, cause_subject(cause));
	}
	add_runners_up(&answer, causes);
	return answer;
}
