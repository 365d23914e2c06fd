#include "explain/render/request_json.h"

#include "base/alloc.h"
#include "base/json_writer.h"
#include "explain/analysis/request_causes.h"
#include "explain/render/phrases.h"
#include "explain/render/request_phrases.h"

enum {
	MOST_CAUSES = 10
};

struct writer {
	struct buf *out;
	const struct trace *trace;
	cause_writer *write_cause;
};

static void write_time(struct buf *out, const struct trace *trace, uint64_t time_ns)
{
	json_string(out, "time", request_phrase_time(trace, time_ns).text);
	json_uint(out, "start_ns", time_ns - trace->start_ns);
	if (trace->start_realtime_ns)
		json_uint(out, "realtime_ns",
			  trace->start_realtime_ns + (time_ns - trace->start_ns));
}

static void write_peer(const struct writer *writer, const char *key, uint32_t socket)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	json_string(writer->out, key,
		    request_phrase_add_peer(&text, writer->trace, socket) ? buf_string(&text)
									  : NULL);
}

/* The causes that are written and `rest_ns` add up to `ns`. `typical` may be NULL. */
static void write_causes(const struct writer *writer, const struct band *band,
			 const struct band *typical)
{
	struct buf *out = writer->out;
	uint64_t rest_ns = band->ns;
	json_begin_array(out, "causes");
	for (size_t i = 0;
	     band->explanation && i < band->explanation->causes.ranked.count && i < MOST_CAUSES;
	     i++) {
		const struct cause *cause = band->explanation->causes.ranked.items[i];
		json_begin_object(out, NULL);
		writer->write_cause(out, band->explanation, cause);
		json_uint(out, "queued_ns", map_get(&band->queued_ns, cause->id));
		if (typical)
			json_int(out, "excess_ns", request_causes_excess_ns(band, cause, typical));
		json_end_object(out);
		rest_ns -= cause->ns;
	}
	json_end_array(out);
	json_uint(out, "rest_ns", rest_ns);
}

static void write_band(const struct writer *writer, const char *key, const struct band *band,
		       const struct band *typical, bool is_dated)
{
	struct buf *out = writer->out;
	json_begin_object(out, key);
	json_uint(out, "count", band->count);
	json_uint(out, "ns", band->ns);
	json_uint(out, "mean_ns", band_mean_ns(band, band->ns));
	json_uint(out, "longest_ns", band_longest_ns(band));
	json_uint(out, "queued_ns",
		  band->phase_ns[PHASE_UNREAD] + band->phase_ns[PHASE_UNACCEPTED]);
	json_uint(out, "accept_queue_ns", band->phase_ns[PHASE_UNACCEPTED]);
	if (is_dated && band->count) {
		write_time(out, writer->trace, band->start_ns);
		json_bool(out, "at_least", band->longest->is_older);
		write_peer(writer, "peer", band->longest->socket);
		write_peer(writer, "behind", band->served_socket);
	}
	write_causes(writer, band, typical);
	json_end_object(out);
}

static void write_service(const struct writer *writer, const struct service_findings *found)
{
	struct buf *out = writer->out;
	const struct band *all = &found->bands[BAND_ALL], *typical = &found->bands[BAND_TYPICAL];
	CLEANUP(buf_deinit) struct buf address = { 0 };
	request_phrase_add_service(&address, writer->trace, found->service);
	json_begin_object(out, NULL);
	json_string(out, "listen", buf_string(&address));
	json_string(out, "program", found->program);
	json_uint(out, "count", all->count);
	json_uint(out, "p50_ns", found->p50_ns);
	json_uint(out, "p99_ns", found->p99_ns);
	json_uint(out, "longest_ns", band_longest_ns(all));
	json_uint(out, "total_ns", all->ns);
	json_uint(out, "client_ns", found->client_ns);
	json_uint(out, "open_count", found->open_count);
	json_uint(out, "long_polls", found->service->long_polls);
	json_uint(out, "streams", found->service->streams);
	write_band(writer, "typical", typical, NULL, false);
	write_band(writer, "slow", &found->bands[BAND_SLOW], typical, false);
	write_band(writer, "open", &found->bands[BAND_OPEN], NULL, true);
	json_begin_array(out, "worst");
	for (int kind = BAND_STALLS; kind < BAND_COUNT && found->bands[kind].count; kind++)
		write_band(writer, NULL, &found->bands[kind], typical, true);
	json_end_array(out);
	json_end_object(out);
}

static void write_longest_wait(struct buf *out, const struct explanation *explanation,
			       const struct longest_wait *found)
{
	json_begin_object(out, NULL);
	write_time(out, explanation->trace, found->start_ns);
	json_uint(out, "ns", found->ns);
	json_uint(out, "tid", explanation->trace->threads.items[found->thread].tid);
	json_uint(out, "wait",
		  explanation_wait(explanation, found->wait) - explanation->waits.items);
	vec_foreach (cause, &explanation->causes.ranked)
		if (*cause == found->cause)
			json_uint(out, "cause", cause - explanation->causes.ranked.items);
	json_end_object(out);
}

void request_json_add(struct buf *out, const struct explanation *explanation,
		      cause_writer *write_cause)
{
	struct writer writer = { out, explanation->trace, write_cause };
	json_begin_array(out, "requests");
	vec_foreach (found, &explanation->requests.services)
		write_service(&writer, found);
	json_end_array(out);
	json_begin_array(out, "longest_waits");
	for (size_t i = 0; i < MOST_LONGEST_WAITS && explanation->longest_waits[i].ns; i++)
		write_longest_wait(out, explanation, &explanation->longest_waits[i]);
	json_end_array(out);
}

const char *request_json_told_band(const struct request_findings *findings)
{
	static const char *const names[BAND_COUNT] = { [BAND_TYPICAL] = "typical",
						       [BAND_SLOW] = "slow",
						       [BAND_OPEN] = "open",
						       [BAND_STALLS] = "worst" };
	return names[findings->told - findings->leader->bands];
}
