#include "explain/render/sentences.h"

#include "explain/render/phrases.h"
#include "explain/render/screen.h"

/* Adds the gist of a cause, and the function or the other thread that has most of its time. */
static void add_activity(struct buf *out, const struct causes *causes, const struct cause *cause)
{
	phrase_add_gist(out, cause);
	struct portion holder = shares_top_known(&cause->cpu_holders);
	if (holder.ns > cause->ns / 2) {
		buf_add_string(out, " that ");
		phrase_add_actor(out, &causes->ids, holder.id);
		buf_add_string(out, " had");
	}
	const struct hot_spot *spot = cause->hot_spots.count ? cause->hot_spots.items : NULL;
	if (spot && spot->ns > cause->hot_spots_whole_ns / 2 &&
	    (spot->site.kind == SAMPLE_IN_FUNCTION || spot->site.kind == SAMPLE_IN_KERNEL_CALL)) {
		buf_add_string(out, ", mostly in ");
		phrase_add_sample_site(out, &spot->site);
	}
}

/* Adds what comes before "was": "gzip", or "client waited for data from server, which". */
static void add_subject(struct buf *out, const struct causes *causes, const struct answer *answer)
{
	const char *subject = cause_subject(answer->causes[0]);
	if (answer->relation == RELATION_SAME_THREAD) {
		buf_add_string(out, subject);
		return;
	}
	phrase_add_waiters(out, causes, answer->wait);
	if (answer->relation == RELATION_SENDS_DATA)
		buf_add_string(out, " waited for data from ");
	else
		buf_printf(out, " waited for %s, %s ", phrase_wait_label(answer->wait),
			   answer->relation == RELATION_HOLDS_LOCK ? "held by" : "behind");
	if (answer->among_namesakes)
		buf_printf(out, "another %s that", subject);
	else
		buf_printf(out, "%s, which", subject);
}

static void add_causes(struct buf *out, const struct explanation *explanation,
		       const struct answer *answer)
{
	const struct causes *causes = &explanation->causes;
	add_subject(out, causes, answer);
	for (size_t i = 0; i < answer->cause_count; i++) {
		const struct cause *cause = answer->causes[i];
		buf_add_string(out, i ? ", or " : " was ");
		add_activity(out, causes, cause);
		buf_printf(out, " (%s",
			   screen_percent((double)cause->ns, (double)causes->total_ns).text);
		if (i)
			buf_add_char(out, ')');
		else if (answer->kind == ANSWER_COMMAND_CAUSE)
			buf_printf(out, " of the command's %s)",
				   text_duration(explanation_length_ns(explanation)).text);
		else
			buf_add_string(out, " of all waiting)");
	}
	buf_add_char(out, '.');
}

static void add_deadlock(struct buf *out, const deadlock_vec *deadlocks)
{
	const struct deadlock *deadlock = &deadlocks->items[0];
	if (deadlock->threads.count == 1)
		buf_add_string(out, "Deadlock: a thread waits for a mutex that it holds itself");
	else
		buf_printf(out, "Deadlock: %zu threads wait for each other's mutexes",
			   deadlock->threads.count);
	buf_printf(out, ", and did for %s.",
		   text_duration(deadlock->end_ns - deadlock->start_ns).text);
	if (deadlocks->count > 1)
		buf_printf(out, " There are %zu such cycles.", deadlocks->count);
}

static void add_busy(struct buf *out, const struct explanation *explanation)
{
	struct portion busiest = shares_top(&explanation->running_threads);
	buf_add_string(out, "The time went on the CPU, not on waiting: ");
	phrase_add_actor(out, &explanation->causes.ids, busiest.id);
	buf_printf(out, " ran for %s in %s.", text_duration(busiest.ns).text,
		   text_duration(explanation_length_ns(explanation)).text);
}

void sentences_add_answer(struct buf *out, const struct explanation *explanation,
			  const struct answer *answer)
{
	switch (answer->kind) {
	case ANSWER_DEADLOCK:
		add_deadlock(out, &explanation->deadlocks);
		break;
	case ANSWER_BUSY:
		add_busy(out, explanation);
		break;
	case ANSWER_QUIET:
	case ANSWER_ALL_IDLE:
		buf_add_string(out,
			       "The threads look idle: they wait for work. If the program hangs "
			       "instead, the idle places are where it is stuck.");
		break;
	case ANSWER_NONE_PASSES:
		buf_add_string(out, "No wait passes the filters.");
		break;
	case ANSWER_NO_WAITS:
		buf_add_string(out, "No thread waited in this trace.");
		break;
	case ANSWER_COMMAND_CAUSE:
	case ANSWER_WAIT_CAUSE:
		add_causes(out, explanation, answer);
		break;
	}
}
