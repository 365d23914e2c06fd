#include "explain/render/explanation_text.h"

#include <stdio.h>

#include "base/alloc.h"
#include "explain/analysis/witnesses.h"
#include "explain/render/closer_command.h"
#include "explain/render/object_text.h"
#include "explain/render/party_text.h"
#include "explain/render/phrases.h"
#include "explain/render/request_text.h"
#include "explain/render/screen.h"
#include "explain/render/sentences.h"
#include "trace/waits/sleeps.h"

enum {
	/* These limit the rows of each list. */
	ANSWER_LINES = 7,
	MOST_STEPS = 7,
	MOST_WAITS = 5,
	MOST_ENDS = 3,
	MOST_CAUSES = 4,
	MOST_DEADLOCKED = 6,
	MOST_IDLE = 8,
	/* So that all fits on one screen, a list begins no row after this line of the screen. */
	LAST_STEP_LINE = 30,
	LAST_WAIT_LINE = 19,
	LAST_CAUSE_LINE = 29,
	LAST_SINGLE_WAIT_LINE = 36,
};

#define UNDER_ROW "                "

struct printer {
	struct screen screen;
	const struct explanation *explanation;
	const struct causes *causes;
	size_t start; /* where the screen begins in the output */
};

/* The columns of figures at the start of a row. */
struct lead {
	char text[SCREEN_COLUMNS];
};

static size_t lines_so_far(const struct printer *printer)
{
	size_t lines = 0;
	for (size_t i = printer->start; i < printer->screen.out->size; i++)
		lines += printer->screen.out->data[i] == '\n';
	return lines;
}

static struct short_text percent(uint64_t part, uint64_t whole)
{
	return screen_percent((double)part, (double)whole);
}

static struct lead row_lead(uint64_t ns, const char *share)
{
	struct lead lead;
	snprintf(lead.text, sizeof(lead.text), "%8s %5s  ", text_duration(ns).text, share);
	return lead;
}

/*
 * Under a row come clauses, joined by semicolons. This starts the next, and returns where it goes.
 */
static struct buf *clause(struct printer *printer)
{
	if (printer->screen.text.size)
		buf_add_string(&printer->screen.text, "; ");
	return &printer->screen.text;
}

static void add_detail_clause(struct printer *printer, const struct cause *cause)
{
	CLEANUP(buf_deinit) struct buf detail = { 0 };
	phrase_add_detail(&detail, printer->causes, cause);
	if (detail.size)
		buf_add_string(clause(printer), buf_string(&detail));
}

static void flush_clauses(struct printer *printer, size_t max_lines)
{
	if (printer->screen.text.size)
		screen_flush(&printer->screen, UNDER_ROW, max_lines);
}

static void add_critical_path(struct printer *printer)
{
	const struct causes *causes = printer->causes;
	screen_heading(&printer->screen,
		       "    time share  The critical path: what the command's end was waiting for");
	uint64_t told_ns = 0;
	size_t told = 0;
	int told_percent = 0;
	while (told_ns < causes->total_ns) {
		const struct cause *cause = causes->ranked.items[told];
		bool rest = told && told + 1 < causes->ranked.count &&
			    (told == MOST_STEPS || lines_so_far(printer) >= LAST_STEP_LINE ||
			     cause->ns < causes->total_ns / 100);
		uint64_t ns = rest ? causes->total_ns - told_ns : cause->ns;
		/* Rounding the running total makes the column add up to 100. */
		told_ns += ns;
		int now_percent = (int)(100 * (double)told_ns / (double)causes->total_ns + 0.5);
		AUTO_FREE char *share = xasprintf("%d%%", now_percent - told_percent);
		told_percent = now_percent;
		if (rest)
			buf_printf(&printer->screen.text, "%zu smaller causes",
				   causes->ranked.count - told);
		else
			phrase_add_cause(&printer->screen.text, causes, cause);
		screen_flush(&printer->screen, row_lead(ns, share).text, 2);
		told++;
		if (rest || ns < causes->total_ns / 20)
			continue;
		add_detail_clause(printer, cause);
		flush_clauses(printer, 2);
		uint32_t route = shares_top(&cause->routes).id;
		if (route)
			phrase_add_route(&printer->screen.text, &causes->ids, route);
		flush_clauses(printer, 2);
	}
}

static void add_deadlocks(struct printer *printer)
{
	const struct trace *trace = printer->explanation->trace;
	const struct deadlock *deadlock = &printer->explanation->deadlocks.items[0];
	struct buf *text = &printer->screen.text;
	screen_heading(&printer->screen, "The cycle");
	size_t count = deadlock->threads.count;
	for (size_t i = 0; i < count && i < MOST_DEADLOCKED; i++) {
		const struct deadlocked *member = &deadlock->threads.items[i];
		const struct thread *owner = &trace->threads.items[member->sleep->other];
		const struct span_kind *kind = span_kind(trace, member->sleep);
		CLEANUP(wait_sites_deinit) struct wait_sites sites = { .stacks = &trace->stacks };
		struct wait_site site = sleep_site(trace, &sites, kind);
		buf_printf(text, "%s (%u) waits", trace->names.items[kind->name].raw,
			   trace->threads.items[member->thread].tid);
		if (site.path.callers[0]) {
			buf_add_string(text, " in ");
			phrase_add_function(text, site.path.callers[0], site.path.source);
		}
		buf_printf(text, " for %s%s", object_is_futex(sleep_object(trace, kind)) ? "mutex" : site.label ?: "a wakeup", kind->object ? " " : "");
		object_text_add(text, sleep_object(trace, kind));
		buf_printf(text, ", %s %s (%u)", site.class == WAIT_LOCK ? "held by" : "behind",
			   trace->names.items[owner->name].raw, owner->tid);
		screen_flush(&printer->screen, "  ", 2);
	}
	if (count > MOST_DEADLOCKED) {
		buf_printf(text, "and %zu more: --json has them all", count - MOST_DEADLOCKED);
		screen_flush(&printer->screen, "  ", 1);
	}
}

static void add_hot_spots(struct printer *printer)
{
	const struct running_time *running = &printer->explanation->running;
	const struct hot_spots *spots = &running->hot_spots;
	for (size_t i = 0; i < spots->ranked.count && i < MOST_CAUSES; i++) {
		const struct hot_spot *spot = &spots->ranked.items[i];
		if (!i)
			screen_heading(&printer->screen, "    time share  On a CPU in");
		phrase_add_sample_site(&printer->screen.text, &spot->site);
		screen_flush(&printer->screen,
			     row_lead(spot->ns, percent(spot->ns, spots->whole_ns).text).text, 1);
	}
}

static void add_wait_clauses(struct printer *printer, const struct wait *wait)
{
	const struct share_ids *ids = &printer->causes->ids;
	CLEANUP(buf_deinit) struct buf list = { 0 };
	if (wait->site.path.call) {
		buf_add_string(clause(printer), "in ");
		phrase_add_call_path(&printer->screen.text, &wait->site.path);
	}
	if (phrase_add_objects(&list, ids, &wait->objects, wait->ns))
		buf_printf(clause(printer), "on %s", buf_string(&list));
	struct party holder = witnesses_holders(
		printer->explanation, (struct witness_choice){ .wait = wait->number }, NULL);
	if (!wait->for_cpu && holder.ns > wait->ns / 4 &&
	    shares_top(&wait->others_causes).ns < wait->ns / 4) {
		buf_add_string(clause(printer), "held by ");
		party_text_add(&printer->screen.text, printer->explanation->trace, &holder,
			       PARTY_ANY);
		buf_add_string(&printer->screen.text, holder.has_ended ? ", which has ended" : "");
	}
	if (wait->stats.queue_max > 1)
		buf_printf(clause(printer), "queue of %.1f threads on average, %u at most",
			   wait->stats.queue_mean, wait->stats.queue_max);
	list.size = 0;
	if (phrase_add_shares(&list, ids, wait->for_cpu ? &wait->cpu_holders : &wait->wakers,
			      wait->ns, phrase_add_actor))
		buf_printf(clause(printer), "%s %s", wait->for_cpu ? "on that CPU:" : "woken by",
			   buf_string(&list));
}

static void add_wait_causes(struct printer *printer, const struct wait *wait, size_t most)
{
	/* If no other thread ended the wait, its one cause would only repeat the row above. */
	if (!wait->others_causes.portions.count &&
	    (shares_top(&wait->causes).ns > wait->ns - wait->ns / 10))
		return;
	for (size_t i = 0; i < wait->causes.portions.count && i < most; i++) {
		const struct portion *end = &wait->causes.portions.items[i];
		if (i && end->ns < wait->ns / 20)
			break;
		struct lead lead;
		snprintf(lead.text, sizeof(lead.text), "%15s %4s ",
			 i ? "" : "chain ends:", percent(end->ns, wait->ns).text);
		const struct cause *cause = printer->causes->by_id.items[end->id];
		struct party who = cause->who;
		who.title = NULL;
		who.job = who.tid = 0;
		phrase_add_subject(&printer->screen.text, printer->causes, cause, &who);
		buf_add_string(&printer->screen.text, ": ");
		phrase_add_gist(&printer->screen.text, cause);
		screen_flush(&printer->screen, lead.text, i ? 1 : 2);
	}
}

static void add_wait(struct printer *printer, const struct wait *wait)
{
	uint64_t total_ns = printer->causes->total_ns;
	AUTO_FREE char *lead = xasprintf(
		"%s%7s %8s %8s %8s  ", row_lead(wait->ns, percent(wait->ns, total_ns).text).text,
		text_count(wait->stats.count).text, text_duration(wait->stats.p50_ns).text,
		text_duration(wait->stats.p99_ns).text, text_duration(wait->stats.longest_ns).text);
	buf_printf(&printer->screen.text, "%s: ", phrase_wait_label(wait));
	phrase_add_waiters(&printer->screen.text, printer->explanation, wait);
	screen_flush(&printer->screen, lead, 1);
	add_wait_clauses(printer, wait);
	flush_clauses(printer, wait == printer->explanation->waits.items ? 3 : 2);
	add_wait_causes(printer, wait, wait->ns < total_ns / 10 ? 1 : MOST_ENDS);
}

static void add_waits(struct printer *printer)
{
	const struct explanation *explanation = printer->explanation;
	screen_heading(&printer->screen,
		       "    time share    count      p50      p99  longest  Waiting for");
	size_t told = 0;
	uint64_t rest_ns = printer->causes->total_ns;
	vec_foreach (wait, &explanation->waits) {
		if (told && (told == MOST_WAITS || lines_so_far(printer) >= LAST_WAIT_LINE ||
			     wait->ns < printer->causes->total_ns / 100))
			break;
		add_wait(printer, wait);
		rest_ns -= wait->ns;
		told++;
	}
	size_t rest = explanation->waits.count - told;
	if (!rest)
		return;
	buf_printf(&printer->screen.text, "%zu smaller wait%s", rest, rest > 1 ? "s" : "");
	screen_flush(&printer->screen,
		     row_lead(rest_ns, percent(rest_ns, printer->causes->total_ns).text).text, 1);
}

static void add_causes(struct printer *printer)
{
	const struct causes *causes = printer->causes;
	screen_heading(&printer->screen,
		       "    time share  Root causes: where the chains of all waits end");
	for (size_t i = 0; i < causes->ranked.count && i < MOST_CAUSES; i++) {
		const struct cause *cause = causes->ranked.items[i];
		if (i && (cause->ns < causes->total_ns / 100 ||
			  lines_so_far(printer) >= LAST_CAUSE_LINE))
			break;
		phrase_add_cause(&printer->screen.text, causes, cause);
		screen_flush(&printer->screen,
			     row_lead(cause->ns, percent(cause->ns, causes->total_ns).text).text,
			     2);
		if (cause->own_ns && cause->others_ns >= cause->ns / 20 && cause->others_ns)
			buf_printf(clause(printer), "%s of this cost others %s",
				   text_duration(cause->own_ns).text,
				   text_duration(cause->others_ns).text);
		add_detail_clause(printer, cause);
		flush_clauses(printer, 2);
	}
}

static void add_longest_waits(struct printer *printer)
{
	size_t first_row = lines_so_far(printer) + SCREEN_HEADING_LINES;
	if (first_row <= LAST_SINGLE_WAIT_LINE)
		request_text_add_longest_waits(&printer->screen, printer->explanation,
					       LAST_SINGLE_WAIT_LINE + 1 - first_row);
}

static void add_totals(struct printer *printer)
{
	const struct explanation *explanation = printer->explanation;
	const char *target = explanation->trace->target;
	bool is_filtered = filter_chooses_waits(explanation->selection.filter);
	buf_printf(&printer->screen.text, "In %s, %s %s%s%s%s waited for %s",
		   text_duration(explanation_length_ns(explanation)).text,
		   text_count(explanation->threads).text,
		   !explanation->goroutines                         ? "thread"
		   : explanation->goroutines < explanation->threads ? "goroutines and thread"
								    : "goroutine",
		   explanation->threads == 1 ? "" : "s", target && *target ? " of " : "",
		   target ?: "", text_duration(printer->causes->total_ns).text);
	if (is_filtered)
		buf_add_string(&printer->screen.text, " in the waits that pass the filters.");
	else
		buf_printf(&printer->screen.text, " in all, and ran for %s.",
			   text_duration(explanation->running.ns).text);
	screen_flush(&printer->screen, "", 1);
}

static void add_idle(struct printer *printer)
{
	const struct explanation *explanation = printer->explanation;
	struct buf *text = &printer->screen.text;
	if (!explanation->idle_ns)
		return;
	const struct share_ids *ids = &printer->causes->ids;
	buf_printf(text, "%s of waiting for work is set aside (--keep-idle counts it):",
		   text_duration(explanation->idle_ns).text);
	if (explanation->answer.kind != ANSWER_QUIET || explanation->requests.leader) {
		buf_add_char(text, ' ');
		phrase_add_shares(text, ids, &explanation->idle_places, explanation->idle_ns,
				  phrase_add_idle_place);
		screen_flush(&printer->screen, "Idle:   ", 2);
		return;
	}
	/* The idle places are all that there is to see, so each gets a row. */
	screen_flush(&printer->screen, "Idle:   ", 1);
	for (size_t i = 0; i < explanation->idle_places.portions.count && i < MOST_IDLE; i++) {
		const struct portion *place = &explanation->idle_places.portions.items[i];
		phrase_add_idle_place(text, ids, place->id);
		screen_flush(
			&printer->screen,
			row_lead(place->ns, percent(place->ns, explanation->idle_ns).text).text, 1);
	}
}

static void add_trust(struct printer *printer)
{
	const struct trace *trace = printer->explanation->trace;
	struct trace_quality quality = trace_quality(trace);
	struct buf *text = &printer->screen.text;
	buf_printf(text, "%s event%s lost, %s untraced",
		   trace->lost_events ? text_count(trace->lost_events).text : "no",
		   trace->lost_events == 1 ? "" : "s",
		   trace->untraced_ns ? text_duration(trace->untraced_ns).text : "no time");
	if (quality.frames)
		buf_printf(text, ", %s of stacks whole, %s of frames unnamed",
			   percent(quality.whole_ns, quality.asleep_ns).text,
			   percent(quality.unnamed_frames, quality.frames).text);
	else if (quality.asleep_ns)
		buf_add_string(text, ", no stacks");
	if (quality.samples)
		buf_printf(text, "; of %s CPU sample%s, %s whole and %s of frames unnamed",
			   text_count(quality.samples).text, quality.samples == 1 ? "" : "s",
			   percent(quality.whole_samples, quality.samples).text,
			   percent(quality.unnamed_sample_frames, quality.sample_frames).text);
	uint64_t unknown_ns = causes_unexplained_ns(printer->causes);
	if (unknown_ns > printer->causes->total_ns / 100)
		buf_printf(text, "; for %s of the time above, the trace does not show the cause",
			   percent(unknown_ns, printer->causes->total_ns).text);
	screen_flush(&printer->screen, "Trust:  ", 3);
}

void explanation_text_add(struct buf *out, const struct explanation *explanation, bool colour)
{
	struct printer printer = { .screen = { .out = out, .colour = colour },
				   .explanation = explanation,
				   .causes = &explanation->causes,
				   .start = out->size };
	sentences_add_answer(&printer.screen.text, explanation);
	screen_flush_bold(&printer.screen, "", ANSWER_LINES);
	if (explanation->of_command) {
		add_critical_path(&printer);
		request_text_add(&printer.screen, explanation);
	} else {
		add_totals(&printer);
		request_text_add(&printer.screen, explanation);
		if (explanation->answer.kind == ANSWER_BUSY && !explanation->requests.told)
			add_hot_spots(&printer);
		if (explanation->deadlocks.count)
			add_deadlocks(&printer);
		if (explanation->waits.count && explanation->answer.kind != ANSWER_QUIET) {
			add_waits(&printer);
			if (!explanation->requests.told)
				add_causes(&printer);
			if (!explanation->requests.services.count)
				add_longest_waits(&printer);
		}
	}
	buf_add_char(out, '\n');
	add_idle(&printer);
	add_trust(&printer);
	/* The command is never wrapped, so that it can be copied. */
	closer_command_add(&printer.screen.text, explanation);
	buf_add_string(out, "Closer: ");
	text_add_terminal(out, buf_string(&printer.screen.text));
	buf_add_char(out, '\n');
	screen_deinit(&printer.screen);
}
