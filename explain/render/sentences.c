#include "explain/render/sentences.h"

#include "base/alloc.h"
#include "explain/render/filter_text.h"
#include "explain/render/object_text.h"
#include "explain/render/party_text.h"
#include "explain/render/phrases.h"
#include "explain/render/request_phrases.h"
#include "explain/render/screen.h"
#include "trace/waits/sleeps.h"

enum {
	LONGEST_ANSWER = 480,
	MOST_NAMED = 3, /* functions or places in one sentence */
};

/* An answer that grows too long is written again with less. */
enum detail {
	DETAIL_LEAST,     /* only the first part, and of the hops only the first and the last */
	DETAIL_NO_PLACES, /* not where those in between waited */
	DETAIL_ALL,
};

struct writer {
	struct buf *out;
	const struct explanation *explanation;
	const struct trace *trace;
	const struct answer *answer;
	enum detail detail;
};

static struct wait_site site_of(const struct writer *writer, const struct span *sleep)
{
	CLEANUP(wait_sites_deinit) struct wait_sites sites = { .stacks = &writer->trace->stacks };
	return sleep_site(writer->trace, &sites, span_kind(writer->trace, sleep));
}

/* A path or an address says something to a person; a futex's or a pipe's number does not. */
static void add_object(const struct writer *writer, const char *before,
		       const struct trace_object *object)
{
	if (object->type != OBJECT_FILE &&
	    (object->type != OBJECT_SOCKET || object->socket.side == SOCKET_NO_SIDE))
		return;
	buf_add_string(writer->out, before);
	object_text_add(writer->out, object);
}

static void add_object_of_cause(const struct writer *writer, const struct cause *cause)
{
	struct portion top = shares_top(&cause->objects);
	if (top.id && top.ns > cause->ns / 2 && !cause->callee)
		add_object(writer, ", on ",
			   share_ids_object(&writer->explanation->causes.ids, top.id));
}

static bool takes_data(enum wait_class class)
{
	return class == WAIT_PIPE_READ || class == WAIT_SOCKET_READ || class == WAIT_POLL ||
	       class == WAIT_FOR_WORK;
}

/*
 * Adds " waited for a mutex in take (a.c:3), held by ", with which the next party goes on. A
 * function with no line is mostly a server's plumbing, and only worth telling of the first hop's
 * lock.
 */
static void add_hop(const struct writer *writer, const struct party *hop, bool is_first)
{
	struct buf *out = writer->out;
	struct wait_site site = site_of(writer, hop->span);
	const struct trace_object *object =
		sleep_object(writer->trace, span_kind(writer->trace, hop->span));
	bool is_detailed =
		writer->detail == DETAIL_ALL || (is_first && writer->detail == DETAIL_NO_PLACES);
	bool tells_function =
		is_detailed && site.path.callers[0] &&
		(site.path.source || (is_first && site.class == WAIT_LOCK && !site.landmark));
	if (!takes_data(site.class)) {
		buf_printf(out, " waited for %s", site.label ?: "a wakeup");
		add_object(writer, " on ", object);
	} else {
		buf_add_string(out, " waited");
		if (is_detailed && (is_first || object->socket.protocol != SOCKET_UNIX) &&
		    object->socket.side != SOCKET_ACCEPTED)
			add_object(writer, " on ", object);
	}
	if (tells_function) {
		buf_add_string(out, " in ");
		phrase_add_function(out, site.path.callers[0], site.path.source);
	}
	if (takes_data(site.class))
		buf_printf(out, " for %s from ", site.class == WAIT_FOR_WORK ? site.label : "data");
	else if (site.class == WAIT_CHILD)
		buf_add_string(out, ", ");
	else
		buf_add_string(out, site.class == WAIT_LOCK         ? ", held by "
				    : site.class == WAIT_PIPE_WRITE ? ", read by "
								    : ", behind ");
}

/* Adds what comes before "was": "gzip (pid 7)", or "client waited for data from server, which". */
static void add_way(const struct writer *writer)
{
	const struct way *way = &writer->answer->way;
	const struct cause *cause = writer->answer->parts[0].cause;
	for (uint32_t i = 0; i < way->hop_count; i++) {
		bool is_last = i + 1 == way->hop_count;
		if (i && !is_last && writer->detail == DETAIL_LEAST)
			continue;
		if ((i == 1 && way->has_more_hops) || (i > 1 && writer->detail == DETAIL_LEAST))
			buf_add_string(writer->out, "others, and through them ");
		party_text_add(writer->out, writer->trace, &way->hops[i],
			       i ? PARTY_ANY : PARTY_ALL);
		buf_add_string(writer->out, i ? ", which" : "");
		add_hop(writer, &way->hops[i], !i);
	}
	bool has_starter =
		phrase_add_subject(writer->out, &writer->explanation->causes, cause, &way->subject);
	buf_add_string(writer->out, way->hop_count ? ", which" : has_starter ? "," : "");
}

static void add_hot_spots(const struct writer *writer, const struct hot_spots *spots,
			  bool with_shares)
{
	size_t count = 0;
	uint64_t ns = 0;
	for (; count < spots->ranked.count && count < MOST_NAMED &&
	       (with_shares || ns <= spots->whole_ns / 2);
	     count++) {
		const struct hot_spot *spot = &spots->ranked.items[count];
		bool is_named = spot->site.own || spot->site.kind == SAMPLE_IN_FUNCTION ||
				spot->site.kind == SAMPLE_IN_KERNEL_CALL ||
				spot->site.kind == SAMPLE_IN_COLLECTOR;
		if (spot->ns < spots->whole_ns / 10 || (!is_named && !with_shares))
			break;
		ns += spot->ns;
	}
	for (size_t i = 0; i < count; i++) {
		const struct hot_spot *spot = &spots->ranked.items[i];
		if (i)
			buf_add_string(writer->out, i + 1 < count ? ", " : " and ");
		else
			buf_add_string(writer->out, with_shares ? ", "
						    : ns > spots->whole_ns / 2
							    ? ", mostly in "
							    : ", most often in ");
		if (with_shares)
			buf_printf(writer->out, "%s%s in ",
				   screen_percent((double)spot->ns, (double)spots->whole_ns).text,
				   i ? "" : " of it");
		phrase_add_sample_site(writer->out, &spot->site);
	}
}

static void add_holder(const struct writer *writer, const struct answer_part *part)
{
	if (!part->holder.ns)
		return;
	bool is_of_cpu = part->cause->end == CHAIN_END_RUNNABLE;
	buf_add_string(writer->out, is_of_cpu                         ? " that "
				    : part->cause->class == WAIT_LOCK ? "; it is held by "
								      : "; the other end is ");
	party_text_add(writer->out, writer->trace, &part->holder, PARTY_ANY);
	buf_add_string(writer->out, is_of_cpu
					    ? (part->holder.has_other_pids ? " mostly had" : " had")
				    : part->holder.has_ended ? ", which has ended"
							     : "");
}

static void add_share(const struct writer *writer, uint64_t ns, bool is_first)
{
	const struct explanation *explanation = writer->explanation;
	buf_printf(writer->out, " (%s",
		   screen_percent((double)ns, (double)explanation->causes.total_ns).text);
	if (!is_first)
		buf_add_char(writer->out, ')');
	else if (explanation->whole)
		buf_add_string(writer->out, " of that time)");
	else if (!explanation->of_command)
		buf_add_string(writer->out, filter_is_set(explanation->selection.filter)
						    ? " of that waiting)"
						    : " of all waiting)");
	else
		buf_printf(writer->out, " of %s %s)",
			   filter_is_set(explanation->selection.filter) ? "those" : "the command's",
			   text_duration(explanation_length_ns(explanation)).text);
}

/*
 * Where threads wait for a CPU that they use up themselves, what they spend it on is the thing to
 * change.
 */
static void add_use_of_cpu(const struct writer *writer)
{
	const struct running_time *running =
		&(writer->explanation->whole ?: writer->explanation)->running;
	const struct answer_part *part = writer->answer->parts;
	bool is_self_made =
		part->cause->limit ||
		(part->holder.ns && part->holder.program == running->who.program &&
		 (part->holder.program || part->holder.first_name == running->who.first_name));
	if (part->cause->end != CHAIN_END_RUNNABLE || !is_self_made ||
	    !running->hot_spots.ranked.count ||
	    running->hot_spots.ranked.items[0].ns < running->hot_spots.whole_ns / 10)
		return;
	buf_printf(writer->out, " The threads ran for %s", text_duration(running->ns).text);
	add_hot_spots(writer, &running->hot_spots, true);
	buf_add_char(writer->out, '.');
}

static void add_advice(const struct writer *writer)
{
	const struct cause *cause = writer->answer->parts[0].cause;
	const struct party *subject = &writer->answer->way.subject;
	if (cause->end == CHAIN_END_UNTRACED && subject->pid_count)
		buf_printf(writer->out, " The trace cannot tell more: record pid %u as well.",
			   subject->pids[0]);
	else if (cause->end == CHAIN_END_UNTRACED || cause->end == CHAIN_END_WAKER_UNKNOWN)
		buf_add_string(
			writer->out,
			" The trace cannot tell more: record as root, and take in the wakers with -p or -a.");
	else
		add_use_of_cpu(writer);
}

static void add_causes(const struct writer *writer)
{
	add_way(writer);
	for (size_t i = 0; i < (writer->detail == DETAIL_LEAST ? 1 : writer->answer->part_count);
	     i++) {
		const struct answer_part *part = &writer->answer->parts[i];
		buf_add_string(writer->out, i ? ", or " : " was ");
		phrase_add_gist(writer->out, part->cause);
		add_hot_spots(writer, &part->cause->hot_spots, false);
		if (!i)
			add_object_of_cause(writer, part->cause);
		if (!i || part->cause->end != CHAIN_END_RUNNABLE)
			add_holder(writer, part);
		add_share(writer, part->ns, !i);
	}
	buf_add_char(writer->out, '.');
	if (writer->detail > DETAIL_LEAST)
		add_advice(writer);
}

static void add_deadlock(const struct writer *writer)
{
	const deadlock_vec *deadlocks = &writer->explanation->deadlocks;
	const struct deadlock *deadlock = &deadlocks->items[0];
	size_t count = deadlock->threads.count;
	bool on_mutexes = true;
	vec_foreach (member, &deadlock->threads)
		on_mutexes &= object_is_futex(
			sleep_object(writer->trace, span_kind(writer->trace, member->sleep)));
	if (count == 1)
		buf_add_string(writer->out,
			       "Deadlock: a thread waits for a mutex that it holds itself");
	else
		buf_printf(writer->out, "Deadlock: %zu threads wait for each other%s", count,
			   on_mutexes ? "'s mutexes" : "");
	buf_printf(writer->out, ", and did for %s",
		   text_duration(deadlock->end_ns - deadlock->start_ns).text);
	for (size_t i = 0;
	     i < count && i < (writer->detail == DETAIL_ALL ? MOST_NAMED : writer->detail + 1);
	     i++) {
		const struct deadlocked *member = &deadlock->threads.items[i];
		struct wait_site site = site_of(writer, member->sleep);
		buf_add_string(writer->out, i ? "; " : ": ");
		party_text_add(writer->out, writer->trace, &member->who, PARTY_ALL);
		if (!on_mutexes)
			buf_printf(writer->out, " waits for %s", site.label ?: "a wakeup");
		add_object(writer, " on ",
			   sleep_object(writer->trace, span_kind(writer->trace, member->sleep)));
		if (site.path.callers[0]) {
			buf_add_string(writer->out, " in ");
			phrase_add_function(writer->out, site.path.callers[0], site.path.source);
		}
	}
	buf_add_char(writer->out, '.');
	if (deadlocks->count > 1)
		buf_printf(writer->out, " There are %zu such cycles.", deadlocks->count);
}

/* Says what the trace cannot tell about threads that are stuck with no known holder. */
static const char *stuck_advice(const struct answer *answer)
{
	const struct cause *first = answer->parts[0].cause,
			   *second = answer->parts[answer->part_count > 1].cause;
	if (answer->parts[0].holder.ns)
		return "";
	bool are_two = second->class == first->class &&
		       shares_top(&first->objects).id != shares_top(&second->objects).id;
	if (first->class == WAIT_SEMAPHORE && are_two)
		return " Unless that is where they wait for work, this looks like a deadlock; the trace has no owners to prove it.";
	if (wait_class_may_hang_unseen(first->class))
		return " Unless that is where it waits for work, whoever should wake it never did.";
	if (first->class != WAIT_LOCK)
		return "";
	if (are_two)
		return " These locks name no owner, so the trace cannot prove it, but this looks like a deadlock.";
	return " The trace cannot tell who holds it: record until it is released, or from before it is taken.";
}

static void add_stuck(const struct writer *writer)
{
	const struct answer *answer = writer->answer;
	size_t count = writer->detail == DETAIL_LEAST ? 1 : answer->part_count;
	for (size_t i = 0; i < count; i++) {
		const struct answer_part *part = &answer->parts[i];
		buf_add_string(writer->out, i ? "; " : "Stuck: ");
		party_text_add(writer->out, writer->trace, &part->who, PARTY_ALL);
		buf_printf(writer->out, " never got %s", part->cause->label ?: "a wakeup");
		struct portion object = shares_top(&part->cause->objects);
		if (object.id)
			add_object(writer, " on ",
				   share_ids_object(&writer->explanation->causes.ids, object.id));
		buf_add_string(writer->out, " in ");
		phrase_add_function(writer->out, part->cause->path.callers[0] ?: part->cause->path.call ?: "no known function", part->cause->path.source);
		add_holder(writer, part);
		add_share(writer, part->ns, !i);
	}
	if (answer->stuck_places > count)
		buf_add_string(writer->out, "; and others");
	buf_printf(writer->out, ".%s", writer->detail == DETAIL_ALL ? stuck_advice(answer) : "");
}

static void add_busy(const struct writer *writer)
{
	const struct running_time *running = &writer->explanation->running;
	buf_add_string(writer->out, "The time went on the CPU, not on waiting: ");
	party_text_add(writer->out, writer->trace, &running->who, PARTY_ALL);
	buf_printf(writer->out, " ran for %s in %s", text_duration(running->ns).text,
		   text_duration(explanation_length_ns(writer->explanation)).text);
	if (writer->detail > DETAIL_LEAST)
		add_hot_spots(writer, &running->hot_spots, true);
	buf_add_char(writer->out, '.');
}

/* A program that hangs runs no more than one that has nothing to do. */
static void add_idle(const struct writer *writer)
{
	const struct explanation *explanation = writer->explanation;
	const struct shares *places = &explanation->idle_places;
	buf_add_string(writer->out, "The threads look idle: they wait for work.");
	if (writer->answer->kind == ANSWER_QUIET)
		buf_printf(writer->out,
			   " Nothing stands out: in %s they ran for %s, and were held up for %s.",
			   text_duration(explanation_length_ns(explanation)).text,
			   text_duration(explanation->running.ns).text,
			   text_duration(explanation->causes.total_ns).text);
	if (explanation->running.ns > explanation_length_ns(explanation) / 1000 &&
	    writer->answer->kind == ANSWER_QUIET && !explanation->has_unwoken_helper)
		return;
	buf_add_string(writer->out,
		       " If the program hangs instead, the idle places are where it is stuck");
	for (size_t i = 0;
	     i < places->portions.count && i < MOST_NAMED && writer->detail == DETAIL_ALL; i++) {
		buf_add_string(writer->out, i ? ", " : ": ");
		phrase_add_idle_place(writer->out, &explanation->causes.ids,
				      places->portions.items[i].id);
	}
	buf_add_char(writer->out, '.');
}

static void add_go_program(struct buf *out, const struct trace *trace, const struct party *program)
{
	party_text_add(out, trace, program, PARTY_ALL);
	buf_add_string(
		out,
		" is a Go program: its goroutines wait inside Go's runtime, where the threads do not show it. ");
	buf_add_string(out, trace->hides_goroutines ? "Leave out --native to see them."
						    : "Record it with --goroutines to see them.");
}

static void add_none_passes(const struct writer *writer)
{
	buf_add_string(writer->out, "No wait passes the filters.");
}

static void add_no_waits(const struct writer *writer)
{
	buf_add_string(writer->out, "No thread waited in this trace.");
}

static void (*const writers[ANSWER_KIND_COUNT])(const struct writer *) = {
	[ANSWER_DEADLOCK] = add_deadlock, [ANSWER_STUCK] = add_stuck,
	[ANSWER_BUSY] = add_busy,         [ANSWER_QUIET] = add_idle,
	[ANSWER_ALL_IDLE] = add_idle,     [ANSWER_NONE_PASSES] = add_none_passes,
	[ANSWER_NO_WAITS] = add_no_waits, [ANSWER_COMMAND_CAUSE] = add_causes,
	[ANSWER_WAIT_CAUSE] = add_causes,
};

static void add_answer(struct buf *out, const struct explanation *explanation, enum detail detail,
		       bool has_brief_lead)
{
	const struct filter *filter = explanation->selection.filter;
	const struct request_findings *requests = &explanation->requests;
	const struct explanation *told = requests->told ? requests->told->explanation : explanation;
	if (requests->leader)
		request_phrase_add_lead(out, explanation, has_brief_lead);
	if (requests->told && !told->answer.is_inside_go)
		request_phrase_add_band(out, explanation);
	if (!told->answer.is_inside_go)
		writers[told->answer.kind](
			&(struct writer){ out, told, told->trace, &told->answer, detail });
	const struct explanation *of_go = told->answer.go_program.ns ? told : explanation;
	if (of_go->answer.go_program.ns) {
		buf_add_string(out, told->answer.is_inside_go ? "" : " ");
		add_go_program(out, of_go->trace, &of_go->answer.go_program);
	}
	if (explanation->full_pool.ns)
		buf_printf(
			out,
			" libuv's pool in pid %u was full for %s of the time (UV_THREADPOOL_SIZE is %u), so any more file, DNS or crypto work queued.",
			explanation->full_pool.pid,
			screen_percent((double)explanation->full_pool.ns,
				       (double)explanation_length_ns(explanation))
				.text,
			explanation->full_pool.threads);
	if (filter_is_set(filter) && explanation->answer.kind != ANSWER_DEADLOCK) {
		buf_add_string(out, " This covers only");
		filter_text_add_names(out, filter);
		filter_text_add_bounds(out, filter);
		buf_add_char(out, '.');
	}
}

void sentences_add_answer(struct buf *out, const struct explanation *explanation)
{
	size_t start = out->size;
	add_answer(out, explanation, DETAIL_ALL, false);
	for (int detail = DETAIL_ALL; out->size - start > LONGEST_ANSWER && detail >= DETAIL_LEAST;
	     detail--) {
		out->size = start;
		add_answer(out, explanation, detail, true);
	}
}
