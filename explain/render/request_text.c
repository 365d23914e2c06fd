#include "explain/render/request_text.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "explain/analysis/request_causes.h"
#include "explain/render/phrases.h"
#include "explain/render/request_phrases.h"

#define SHORTEST_LISTED_WAIT_NS NS_PER_MS

enum {
	MOST_SERVICES = 4,
	MOST_PARTS = 3,
	MOST_WORST = 3,
};

static void flush_row(struct screen *screen, char *lead, size_t max_lines)
{
	screen_flush(screen, lead, max_lines);
	free(lead);
}

static void add_service(struct screen *screen, const struct trace *trace,
			const struct service_findings *found)
{
	struct buf *text = &screen->text;
	const struct band *all = &found->bands[BAND_ALL];
	request_phrase_add_service(text, trace, found->service);
	if (found->program)
		buf_printf(text, " (%s)", found->program);
	if (found->open_count)
		buf_printf(text, "; %s more still open", text_count(found->open_count).text);
	if (found->client_ns > all->ns / 20)
		buf_printf(text, "; not counted: %s of waiting for clients",
			   text_duration(found->client_ns).text);
	size_t size = text->size;
	buf_add_string(text, "; no latency for ");
	if (!request_phrase_add_unclaimed(text, found->service))
		text->size = size;
	flush_row(screen,
		  xasprintf("%8s %8s %8s %8s  ", text_count(all->count).text,
			    all->count ? text_duration(found->p50_ns).text : "-",
			    all->count ? text_duration(found->p99_ns).text : "-",
			    all->count ? text_duration(band_longest_ns(all)).text : "-"),
		  3);
}

static void add_part(struct screen *screen, const struct band *band, const struct cause *cause)
{
	const struct causes *causes = &band->explanation->causes;
	CLEANUP(buf_deinit) struct buf detail = { 0 };
	phrase_add_cause(&screen->text, causes, cause);
	phrase_add_detail(&detail, causes, cause);
	uint64_t queued_ns = map_get(&band->queued_ns, cause->id);
	if (queued_ns > cause->ns / 20)
		buf_printf(&screen->text, "; %s queued",
			   screen_percent((double)queued_ns, (double)cause->ns).text);
	if (detail.size)
		buf_printf(&screen->text, "; %s", buf_string(&detail));
}

/* Rounding the running total makes the column add up to 100. */
static void add_parts(struct screen *screen, const struct band *band)
{
	const struct causes *causes = &band->explanation->causes;
	uint64_t told_ns = 0;
	for (size_t i = 0, told_percent = 0; told_ns < band->ns; i++) {
		const struct cause *cause = causes->ranked.items[i];
		bool is_rest = i && i + 1 < causes->ranked.count &&
			       (i == MOST_PARTS || cause->ns < band->ns / 20);
		uint64_t ns = is_rest ? band->ns - told_ns : cause->ns;
		size_t percent = (size_t)((double)(told_ns += ns) * 100 / (double)band->ns + 0.5);
		if (is_rest)
			buf_printf(&screen->text, "%zu smaller causes", causes->ranked.count - i);
		else
			add_part(screen, band, cause);
		flush_row(screen,
			  xasprintf("%8s %4zu%%  ", text_duration(band_mean_ns(band, ns)).text,
				    percent - told_percent),
			  2);
		told_percent = percent;
	}
}

static void add_excess(struct screen *screen, const struct service_findings *found)
{
	const struct band *slow = &found->bands[BAND_SLOW], *typical = &found->bands[BAND_TYPICAL];
	const struct causes *causes = &slow->explanation->causes;
	double whole_ns =
		(double)band_mean_ns(slow, slow->ns) - (double)band_mean_ns(typical, typical->ns);
	AUTO_FREE char *heading =
		xasprintf("    time share  What %s slow one%s, of %s or more, spent beyond that",
			  text_count(slow->count).text, slow->count == 1 ? "" : "s",
			  text_duration(found->slow_ns).text);
	screen_heading(screen, heading);
	for (size_t i = 0, told = 0;
	     i < causes->ranked.count && i < 2 * MOST_PARTS && told < MOST_PARTS; i++) {
		int64_t ns = request_causes_excess_ns(slow, causes->ranked.items[i], typical);
		if ((double)ns < whole_ns / 10 &&
		    causes->ranked.items[i] != slow->explanation->answer.parts[0].cause)
			continue;
		add_part(screen, slow, causes->ranked.items[i]);
		flush_row(screen,
			  xasprintf("%8s %5s  ", text_duration(ns > 0 ? ns : 0).text,
				    screen_percent((double)ns, whole_ns).text),
			  2);
		told++;
	}
}

static void add_gist(struct screen *screen, const struct causes *causes, const struct cause *cause)
{
	phrase_add_subject(&screen->text, causes, cause, &cause->who);
	buf_add_string(&screen->text, ": ");
	phrase_add_gist(&screen->text, cause);
}

static void add_worst(struct screen *screen, const struct trace *trace, const struct band *band)
{
	struct buf *text = &screen->text;
	const struct cause *cause = band->explanation->answer.parts[0].cause;
	buf_printf(text, "%s%s", text_count(band->count).text,
		   band->longest->is_open ? " still open"
		   : band->count > 1      ? " at once"
					  : "");
	size_t size = text->size;
	buf_add_string(text, band->count > 1 ? ", the longest from " : " from ");
	if (!request_phrase_add_peer(text, trace, band->longest->socket))
		text->size = size;
	buf_add_string(text, "; ");
	add_gist(screen, &band->explanation->causes, cause);
	const struct hot_spots *spots = &cause->hot_spots;
	if (spots->ranked.count && spots->ranked.items[0].ns > spots->whole_ns / 3) {
		buf_add_string(text, ", in ");
		phrase_add_sample_site(text, &spots->ranked.items[0].site);
	}
	flush_row(screen,
		  xasprintf("%12s %c%8s  ", request_phrase_time(trace, band->start_ns).text,
			    band->longest->is_older ? '>' : ' ',
			    text_duration(band->longest->ns).text),
		  2);
}

void request_text_add(struct screen *screen, const struct explanation *explanation)
{
	const struct request_findings *findings = &explanation->requests;
	if (!findings->services.count)
		return;
	screen_heading(screen, "   count      p50      p99  longest  Requests on");
	for (size_t i = 0; i < findings->services.count && i < MOST_SERVICES; i++)
		add_service(screen, explanation->trace, &findings->services.items[i]);
	if (findings->services.count > MOST_SERVICES) {
		buf_printf(&screen->text, "%zu more addresses: --json has them all",
			   findings->services.count - MOST_SERVICES);
		screen_flush(screen, "                                     ", 1);
	}
	const struct service_findings *found = findings->leader;
	if (!found)
		return;
	if (found->bands[BAND_TYPICAL].explanation) {
		screen_heading(screen,
			       findings->services.count > 1
				       ? "    time share  A typical request on the first of these"
				       : "    time share  A typical request");
		add_parts(screen, &found->bands[BAND_TYPICAL]);
	}
	if (found->bands[BAND_SLOW].explanation)
		add_excess(screen, found);
	for (int kind = BAND_OPEN, told = 0; kind < BAND_COUNT && told < MOST_WORST; kind++) {
		if (!found->bands[kind].explanation)
			continue;
		if (!told++)
			screen_heading(screen, " time of day   longest  The worst requests");
		add_worst(screen, explanation->trace, &found->bands[kind]);
	}
}

void request_text_add_longest_waits(struct screen *screen, const struct explanation *explanation,
				    size_t most_rows)
{
	const struct trace *trace = explanation->trace;
	for (size_t i = 0; i < MOST_WORST && i < most_rows &&
			   explanation->longest_waits[i].ns >= SHORTEST_LISTED_WAIT_NS;
	     i++) {
		const struct longest_wait *found = &explanation->longest_waits[i];
		const struct thread *thread = &trace->threads.items[found->thread];
		if (!i)
			screen_heading(screen, " time of day    length  The longest single waits");
		buf_printf(&screen->text, "%s (%u), for %s",
			   trace->names.items[thread_name_at(trace, thread, found->start_ns)].raw,
			   thread->tid,
			   phrase_wait_label(explanation_wait(explanation, found->wait)));
		if (found->cause) {
			buf_add_string(&screen->text, "; ");
			phrase_add_subject(&screen->text, &explanation->causes, found->cause,
					   &(struct party){ 0 });
			buf_add_string(&screen->text, ": ");
			phrase_add_gist(&screen->text, found->cause);
		}
		flush_row(screen,
			  xasprintf("%12s %9s  ", request_phrase_time(trace, found->start_ns).text,
				    text_duration(found->ns).text),
			  1);
	}
}
