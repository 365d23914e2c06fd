#include "report/page_data/findings_json.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/json_writer.h"
#include "explain/render/party_text.h"
#include "explain/render/phrases.h"
#include "explain/render/request_phrases.h"
#include "report/page_data/waterfall_json.h"

enum {
	MOST_NAMED_CAUSES = 40 /* of one explanation; the rest are told in general */
};

static void add_text(struct buf *out, const char *key, struct buf *text)
{
	json_string(out, key, buf_string(text));
	text->size = 0;
}

static void add_causes(struct buf *out, const struct graphs *graphs)
{
	const struct causes *causes = &graphs->explanation->causes;
	AUTO_FREE bool *is_written = xcalloc(causes->by_id.count + 1, sizeof(bool));
	CLEANUP(buf_deinit) struct buf text = { 0 };
	json_break_line(out);
	json_begin_array(out, "causes");
	for (uint32_t tag = 1; tag < interner_count(&graphs->page->tags); tag++) {
		const struct cause *cause =
			causes->by_id.items[tags_get(&graphs->page->tags, tag).cause];
		if (is_written[cause->id])
			continue;
		is_written[cause->id] = true;
		json_begin_array(out, NULL);
		json_uint(out, NULL, cause->id);
		phrase_add_cause_in_general(&text, causes, cause);
		add_text(out, NULL, &text);
		json_end_array(out);
	}
	json_end_array(out);
}

static void add_named_cause(struct buf *out, uint32_t id, const struct causes *causes,
			    const struct cause *cause)
{
	if (!cause->ns || (causes->ranked.count > MOST_NAMED_CAUSES &&
			   cause->ns <= causes->ranked.items[MOST_NAMED_CAUSES]->ns))
		return;
	CLEANUP(buf_deinit) struct buf text = { 0 };
	json_begin_array(out, NULL);
	json_uint(out, NULL, id);
	phrase_add_cause(&text, causes, cause);
	add_text(out, NULL, &text);
	phrase_add_detail(&text, causes, cause);
	add_text(out, NULL, &text);
	json_end_array(out);
}

static void add_band_title(struct buf *out, const struct trace *trace, const struct page_case *each)
{
	const struct band *band = each->band;
	enum band_kind kind = band - each->service->bands;
	const char *plural = band->count == 1 ? "" : "s";
	struct short_text count = text_count(band->count);
	if (kind == BAND_ALL)
		buf_printf(out, "%s answered request%s", count.text, plural);
	else if (kind == BAND_TYPICAL)
		buf_printf(out, "%s typical request%s", count.text, plural);
	else if (kind == BAND_SLOW)
		buf_printf(out, "%s slow request%s", count.text, plural);
	else if (kind == BAND_OPEN)
		buf_printf(out, "%s request%s still open at the end", count.text, plural);
	else
		buf_printf(out, "%s request%s at %s", count.text, plural,
			   request_phrase_time(trace, band->start_ns).text);
}

static void add_wait_title(struct buf *out, const struct explanation *explanation,
			   const struct longest_wait *wait)
{
	const struct trace *trace = explanation->trace;
	struct appearance moment = {
		wait->thread, thread_span_at(&trace->threads.items[wait->thread], wait->start_ns),
		wait->start_ns, 1
	};
	struct party who = party_find(trace, &(appearance_vec){ &moment, 1, 1 });
	party_text_add(out, trace, &who, PARTY_ANY);
	buf_printf(out, " waiting for %s at %s",
		   phrase_wait_label(explanation_wait(explanation, wait->wait)),
		   request_phrase_time(trace, wait->start_ns).text);
}

static void add_case_of_requests(struct buf *out, const struct explanation *explanation,
				 const struct page_case *each)
{
	static const char *const kinds[BAND_COUNT] = { "all", "typical", "slow", "open" };
	const struct trace *trace = explanation->trace;
	CLEANUP(buf_deinit) struct buf text = { 0 };
	json_string(out, "kind",
		    each->band ? kinds[each->band - each->service->bands] ?: "stall" : "request");
	json_uint(out, "service", each->service - explanation->requests.services.items);
	json_uint(out, "count", each->band ? each->band->count : 1);
	json_uint(out, "ns", each->request->ns);
	json_bool(out, "is_told", each->band && each->band == explanation->requests.told);
	if (each->band)
		add_band_title(&text, trace, each);
	else
		buf_printf(&text, "1 request at %s",
			   request_phrase_time(trace, each->request->start_ns).text);
	add_text(out, "title", &text);
	request_phrase_add_peer(&text, trace, each->request->socket);
	add_text(out, "peer", &text);
	json_string(out, "time", request_phrase_time(trace, each->request->start_ns).text);
	json_begin_array(out, "named");
	if (each->band)
		map_foreach (entry, &each->named_causes)
			add_named_cause(out, entry->key, &each->band->explanation->causes,
					entry->pointer);
	json_end_array(out);
}

static void add_case(struct buf *out, struct waterfall_writer *writer,
		     const struct explanation *explanation, const struct page_case *each)
{
	CLEANUP(waterfall_deinit) struct waterfall waterfall;
	json_break_line(out);
	json_begin_object(out, NULL);
	if (each->wait) {
		CLEANUP(buf_deinit) struct buf text = { 0 };
		add_wait_title(&text, explanation, each->wait);
		add_text(out, "title", &text);
		json_string(out, "kind", "wait");
		json_uint(out, "ns", each->wait->ns);
		waterfall_of_wait(&waterfall, explanation, each->wait);
	} else {
		add_case_of_requests(out, explanation, each);
		waterfall_of_request(&waterfall, explanation, each->request);
	}
	waterfall_json_add(out, writer, &waterfall, each->request);
	json_end_object(out);
}

struct latency {
	uint32_t bin;
	uint64_t ns;
};

static int compare_latencies(const void *left, const void *right)
{
	const struct latency *a = left, *b = right;
	return COMPARE(a->bin, b->bin) ?: COMPARE(a->ns, b->ns);
}

/* For each fine bin in which requests began: the bin, their count, the median and the longest. */
static void add_latencies(struct buf *out, const struct graphs *graphs,
			  const struct service *service)
{
	const struct selection *selection = &graphs->explanation->selection;
	const struct sockets *sockets = &selection->trace->sockets;
	const struct bins *bins = &graphs->fine_bins;
	VEC(struct latency) all = { 0 };
	vec_foreach (request, &sockets->requests) {
		if (&sockets->services.items[sockets->by_id.items[request->socket].service] !=
			    service ||
		    request->ns < selection->filter->slower_than_ns ||
		    request->end_ns < selection->from_ns || request->start_ns > selection->to_ns)
			continue;
		uint32_t bin = bins_at(bins, MAX(request->start_ns, bins->start_ns));
		vec_push(&all, (struct latency){ MIN(bin, bins->count - 1), request->ns });
	}
	vec_sort(&all, compare_latencies);
	json_begin_array(out, "latencies");
	for (size_t first = 0, end = 0; first < all.count; first = end) {
		while (end < all.count && all.items[end].bin == all.items[first].bin)
			end++;
		json_begin_array(out, NULL);
		json_uint(out, NULL, all.items[first].bin);
		json_uint(out, NULL, end - first);
		json_uint(out, NULL, all.items[(first + end - 1) / 2].ns);
		json_uint(out, NULL, all.items[end - 1].ns);
		json_end_array(out);
	}
	json_end_array(out);
	vec_deinit(&all);
}

static void add_services(struct buf *out, const struct graphs *graphs)
{
	const struct request_findings *requests = &graphs->explanation->requests;
	CLEANUP(buf_deinit) struct buf text = { 0 };
	json_uint(out, "service_count", requests->services.count);
	json_begin_array(out, "services");
	for (size_t i = 0; i < requests->services.count && i < MOST_CASE_SERVICES; i++) {
		json_break_line(out);
		json_begin_object(out, NULL);
		request_phrase_add_service(&text, graphs->explanation->trace,
					   requests->services.items[i].service);
		add_text(out, "address", &text);
		add_latencies(out, graphs, requests->services.items[i].service);
		json_end_object(out);
	}
	json_end_array(out);
}

void findings_json_add(struct buf *out, const struct graphs *graphs)
{
	struct explanation *explanation = graphs->explanation;
	const struct trace *trace = explanation->trace;
	json_begin_object(out, "trace");
	json_string(out, "clock",
		    trace->start_realtime_ns ? request_phrase_time(trace, trace->start_ns).text
					     : "");
	json_uint(out, "from_ns", explanation->selection.from_ns - trace->start_ns);
	json_uint(out, "to_ns", explanation->selection.to_ns - trace->start_ns);
	json_begin_object(out, "bins");
	json_uint(out, "start_ns", graphs->bins.start_ns - trace->start_ns);
	json_uint(out, "ns", graphs->bins.ns);
	json_uint(out, "count", graphs->bins.count);
	json_uint(out, "fine_ns", graphs->fine_bins.ns);
	json_end_object(out);

	add_causes(out, graphs);
	json_begin_array(out, "named");
	vec_foreach (cause, &explanation->causes.ranked)
		add_named_cause(out, (*cause)->id, &explanation->causes, *cause);
	json_end_array(out);
	json_bool(out, "named_with_idle", explanation->options.keep_idle);
	add_services(out, graphs);

	struct waterfall_writer writer = { .trace = trace,
					   .frames = explanation->selection.filter->frames };
	json_begin_array(out, "cases");
	vec_foreach (each, &graphs->cases->all)
		add_case(out, &writer, explanation, each);
	json_end_array(out);
	if (explanation->of_command) {
		CLEANUP(waterfall_deinit) struct waterfall path;
		waterfall_of_command(&path, explanation);
		waterfall_json_add(out, &writer, &path, NULL);
	}
	waterfall_json_finish(out, &writer);
	json_end_object(out);
}
