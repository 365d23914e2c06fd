/* An explanation on one screen. */
#include <stdio.h>

#include "base/alloc.h"
#include "explain/render/screen.h"
#include "explain/render/sentences.h"

enum {
	MOST_STEPS = 7,
	MOST_WAITS = 5,
	MOST_ENDS = 3,
	MOST_CAUSES = 4,
	MOST_DEADLOCKED = 6,
	MOST_IDLE = 8,
	/* A row is not begun past these lines of the screen. */
	LAST_STEP_LINE = 30,
	LAST_WAIT_LINE = 19,
	LAST_CAUSE_LINE = 32,
};

#define UNDER_ROW "                "

struct page {
	struct screen screen;
	const struct explanation *explanation;
	const struct causes *causes;
	size_t start; /* in the output */
};

struct lead {
	char text[SCREEN_COLUMNS];
};

static size_t lines_so_far(const struct page *page)
{
	size_t lines = 0;
	for (size_t i = page->start; i < page->screen.out->size; i++)
		lines += page->screen.out->data[i] == '\n';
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

/* Starts the next clause of a line. */
static struct buf *clause(struct page *page)
{
	if (page->screen.text.size)
		buf_add_string(&page->screen.text, "; ");
	return &page->screen.text;
}

static void add_detail_clause(struct page *page, const struct cause *cause)
{
	CLEANUP(buf_deinit) struct buf detail = { 0 };
	words_add_detail(&detail, page->causes, cause);
	if (detail.size)
		buf_add_string(clause(page), buf_string(&detail));
}

static void flush_clauses(struct page *page, size_t max_lines)
{
	if (page->screen.text.size)
		screen_flush(&page->screen, UNDER_ROW, max_lines);
}

static void add_path(struct page *page)
{
	const struct causes *causes = page->causes;
	screen_heading(&page->screen,
		       "    time share  The critical path: what the command's end was waiting for");
	uint64_t told_ns = 0;
	size_t told = 0;
	int told_percent = 0;
	while (told_ns < causes->total_ns) {
		const struct cause *cause = causes->ranked.items[told];
		bool rest = told && told + 1 < causes->ranked.count &&
			    (told == MOST_STEPS || lines_so_far(page) >= LAST_STEP_LINE ||
			     cause->ns < causes->total_ns / 100);
		uint64_t ns = rest ? causes->total_ns - told_ns : cause->ns;
		/* Rounding the running total makes the column add up to 100. */
		told_ns += ns;
		int now_percent = (int)(100 * (double)told_ns / (double)causes->total_ns + 0.5);
		AUTO_FREE char *share = xasprintf("%d%%", now_percent - told_percent);
		told_percent = now_percent;
		if (rest)
			buf_printf(&page->screen.text, "%zu smaller causes",
				   causes->ranked.count - told);
		else
			words_add_cause(&page->screen.text, cause);
		screen_flush(&page->screen, row_lead(ns, share).text, 2);
		told++;
		if (rest || ns < causes->total_ns / 20)
			continue;
		add_detail_clause(page, cause);
		flush_clauses(page, 2);
		buf_add_string(&page->screen.text,
			       causes_text(causes, shares_top(&cause->routes).id));
		flush_clauses(page, 2);
	}
}

static void add_deadlocks(struct page *page)
{
	const struct trace *trace = page->explanation->trace;
	const struct deadlock *deadlock = &page->explanation->deadlocks.items[0];
	struct buf *text = &page->screen.text;
	screen_heading(&page->screen, "The cycle");
	size_t count = deadlock->threads.count;
	for (size_t i = 0; i < count && i < MOST_DEADLOCKED; i++) {
		const struct deadlocked *member = &deadlock->threads.items[i];
		const struct thread *owner =
			&trace->threads.items[deadlock->threads.items[(i + 1) % count].thread];
		const struct span_kind *kind = span_kind(trace, member->sleep);
		struct place place = place_of_sleep(&trace->stacks, kind->stack);
		buf_printf(text, "%s (%u) waits%s%s for mutex %s, held by %s (%u)",
			   trace->names.items[kind->name].text,
			   trace->threads.items[member->thread].tid, place.callers[0] ? " in " : "",
			   place.callers[0] ?: "", trace->objects.items[kind->object].name,
			   trace->names.items[owner->name].text, owner->tid);
		screen_flush(&page->screen, "  ", 2);
	}
	if (count > MOST_DEADLOCKED) {
		buf_printf(text, "and %zu more: --json has them all", count - MOST_DEADLOCKED);
		screen_flush(&page->screen, "  ", 1);
	}
}

/* No wake leads to the holder of a mutex that was never unlocked, so it is told here. */
static void add_owner_clause(struct page *page, uint32_t tid)
{
	const struct trace *trace = page->explanation->trace;
	const struct thread *owner = NULL;
	vec_foreach (thread, &trace->threads)
		if (thread->tid == tid && thread->name)
			owner = thread;
	struct buf *text = clause(page);
	buf_printf(text, "held at first by %s (%u)",
		   owner ? trace->names.items[owner->name].text : "thread", tid);
	if (!owner || !owner->spans.count)
		return;
	const struct span_kind *last = span_kind(trace, vec_last(&owner->spans));
	struct place place = place_of_sleep(&trace->stacks, last->stack);
	if (owner->flags & THREAD_EXITED) {
		buf_add_string(text, ", which has ended");
	} else if (last->state == SPAN_ASLEEP && place.call) {
		buf_add_string(text, ", now in ");
		place_add_text(text, &place);
	} else if (last->state == SPAN_RUNNING || last->state == SPAN_RUNNABLE) {
		buf_add_string(text, ", now busy");
	}
}

static void add_wait_clauses(struct page *page, const struct wait *wait)
{
	CLEANUP(buf_deinit) struct buf part = { 0 };
	if (wait->place.call) {
		buf_add_string(clause(page), "in ");
		place_add_text(&page->screen.text, &wait->place);
	}
	if (words_add_objects(&part, page->causes, &wait->objects, wait->ns))
		buf_printf(clause(page), "on %s", buf_string(&part));
	if (shares_top(&wait->owners).ns > wait->ns / 4)
		add_owner_clause(page, shares_top(&wait->owners).id);
	if (wait->queue_max > 1)
		buf_printf(clause(page), "queue of %.1f threads on average, %u at most",
			   wait->queue_mean, wait->queue_max);
	part.size = 0;
	if (words_add_shares(&part, &page->causes->texts, &wait->wakers, wait->ns))
		buf_printf(clause(page), "%s %s", wait->for_cpu ? "last on that CPU:" : "woken by",
			   buf_string(&part));
}

static void add_wait_ends(struct page *page, const struct wait *wait, size_t most)
{
	/* A wait that no thread ended is its own end. */
	if (!wait->handed_ends.portions.count &&
	    (shares_top(&wait->ends).ns > wait->ns - wait->ns / 10))
		return;
	for (size_t i = 0; i < wait->ends.portions.count && i < most; i++) {
		const struct portion *end = &wait->ends.portions.items[i];
		if (i && end->ns < wait->ns / 20)
			break;
		struct lead lead;
		snprintf(lead.text, sizeof(lead.text), "%15s %4s ",
			 i ? "" : "chain ends:", percent(end->ns, wait->ns).text);
		const struct cause *cause = page->causes->by_id.items[end->id];
		buf_printf(&page->screen.text, "%s: %s", cause->subject, cause->gist);
		screen_flush(&page->screen, lead.text, 1);
	}
}

static void add_wait(struct page *page, const struct wait *wait)
{
	uint64_t total_ns = page->causes->total_ns;
	AUTO_FREE char *lead = xasprintf(
		"%s%7s %8s %8s %8s  ", row_lead(wait->ns, percent(wait->ns, total_ns).text).text,
		text_count(wait->count).text, text_duration(wait->p50_ns).text,
		text_duration(wait->p99_ns).text, text_duration(wait->longest_ns).text);
	buf_printf(&page->screen.text, "%s: ", words_wait_label(wait));
	words_add_waiters(&page->screen.text, page->explanation, wait);
	screen_flush(&page->screen, lead, 1);
	add_wait_clauses(page, wait);
	flush_clauses(page, wait == page->explanation->waits.items ? 3 : 2);
	add_wait_ends(page, wait, wait->ns < total_ns / 10 ? 1 : MOST_ENDS);
}

static void add_waits(struct page *page)
{
	const struct explanation *explanation = page->explanation;
	screen_heading(&page->screen,
		       "    time share    count      p50      p99  longest  Waiting for");
	size_t told = 0;
	uint64_t rest_ns = page->causes->total_ns;
	vec_foreach (wait, &explanation->waits) {
		if (told && (told == MOST_WAITS || lines_so_far(page) >= LAST_WAIT_LINE ||
			     wait->ns < page->causes->total_ns / 100))
			break;
		add_wait(page, wait);
		rest_ns -= wait->ns;
		told++;
	}
	size_t rest = explanation->waits.count - told;
	if (!rest)
		return;
	buf_printf(&page->screen.text, "%zu smaller wait%s", rest, rest > 1 ? "s" : "");
	screen_flush(&page->screen,
		     row_lead(rest_ns, percent(rest_ns, page->causes->total_ns).text).text, 1);
}

static void add_causes(struct page *page)
{
	const struct causes *causes = page->causes;
	screen_heading(&page->screen,
		       "    time share  Root causes: where the chains of all waits end");
	for (size_t i = 0; i < causes->ranked.count && i < MOST_CAUSES; i++) {
		const struct cause *cause = causes->ranked.items[i];
		if (i &&
		    (cause->ns < causes->total_ns / 100 || lines_so_far(page) >= LAST_CAUSE_LINE))
			break;
		words_add_cause(&page->screen.text, cause);
		screen_flush(&page->screen,
			     row_lead(cause->ns, percent(cause->ns, causes->total_ns).text).text,
			     2);
		if (cause->own_ns && cause->others_ns >= cause->ns / 20 && cause->others_ns)
			buf_printf(clause(page), "%s of this cost others %s",
				   text_duration(cause->own_ns).text,
				   text_duration(cause->others_ns).text);
		add_detail_clause(page, cause);
		flush_clauses(page, 2);
	}
}

static void add_totals(struct page *page)
{
	const struct explanation *explanation = page->explanation;
	const char *target = explanation->trace->target;
	buf_printf(&page->screen.text,
		   "In %s, %s thread%s%s%s waited for %s in all, and ran for %s.",
		   text_duration(explanation->to_ns - explanation->from_ns).text,
		   text_count(explanation->threads).text, explanation->threads == 1 ? "" : "s",
		   target && *target ? " of " : "", target ?: "",
		   text_duration(page->causes->total_ns).text,
		   text_duration(explanation->running_ns).text);
	screen_flush(&page->screen, "", 1);
}

static void add_idle(struct page *page)
{
	const struct explanation *explanation = page->explanation;
	struct buf *text = &page->screen.text;
	if (!explanation->idle_ns)
		return;
	buf_printf(text, "%s of waiting for work is set aside (--keep-idle counts it): ",
		   text_duration(explanation->idle_ns).text);
	if (!words_is_quiet(explanation)) {
		words_add_shares(text, &page->causes->texts, &explanation->idle_places,
				 explanation->idle_ns);
		screen_flush(&page->screen, "Idle:   ", 2);
		return;
	}
	text->size--;
	screen_flush(&page->screen, "Idle:   ", 1);
	for (size_t i = 0; i < explanation->idle_places.portions.count && i < MOST_IDLE; i++) {
		const struct portion *place = &explanation->idle_places.portions.items[i];
		buf_add_string(text, causes_text(page->causes, place->id));
		screen_flush(
			&page->screen,
			row_lead(place->ns, percent(place->ns, explanation->idle_ns).text).text, 1);
	}
}

static void add_trust(struct page *page)
{
	const struct trace *trace = page->explanation->trace;
	struct trace_quality quality = trace_quality(trace);
	struct buf *text = &page->screen.text;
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
	uint64_t unknown_ns = 0;
	vec_foreach (cause, &page->causes->ranked)
		if ((*cause)->ending == ENDING_UNTRACED || (*cause)->ending == ENDING_WAKER_UNKNOWN)
			unknown_ns += (*cause)->ns;
	if (unknown_ns > page->causes->total_ns / 100)
		buf_printf(text, "; for %s of the time above, the trace does not show the cause",
			   percent(unknown_ns, page->causes->total_ns).text);
	screen_flush(&page->screen, "Trust:  ", 2);
}

void explanation_add_text(struct buf *out, const struct explanation *explanation, bool colour)
{
	struct page page = { { out, colour, { 0 } }, explanation, &explanation->causes, out->size };
	words_add_summary(&page.screen.text, explanation);
	screen_flush_bold(&page.screen, "", 4);
	if (explanation->of_command) {
		add_path(&page);
	} else {
		add_totals(&page);
		if (explanation->deadlocks.count)
			add_deadlocks(&page);
		if (explanation->waits.count && !words_is_quiet(explanation)) {
			add_waits(&page);
			add_causes(&page);
		}
	}
	buf_add_char(out, '\n');
	add_idle(&page);
	add_trust(&page);
	/* Never wrapped, so that it can be copied. */
	words_add_command(&page.screen.text, explanation);
	buf_add_string(out, "Closer: ");
	text_add_terminal(out, buf_string(&page.screen.text));
	buf_add_char(out, '\n');
	screen_deinit(&page.screen);
}
