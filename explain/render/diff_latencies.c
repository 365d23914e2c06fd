#include "explain/render/diff_latencies.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/json_writer.h"
#include "explain/render/phrases.h"
#include "explain/render/request_phrases.h"

enum {
	MOST_SERVICES = 3,
	MOST_ROWS = 3,
	NOISE_ONE_IN = 10, /* of the larger mean */
};

static uint64_t mean_ns(const struct service_findings *found)
{
	return band_mean_ns(&found->bands[BAND_ALL], found->bands[BAND_ALL].ns);
}

static void add_service(struct screen *screen, const struct trace *trace,
			const struct service_change *change)
{
	const struct service_findings *before = change->before, *after = change->after;
	request_phrase_add_service(&screen->text, trace, after->service);
	buf_printf(&screen->text, ": %s requests, then %s; p50 %s, then %s; p99 %s, then %s",
		   text_count(before->bands[BAND_ALL].count).text,
		   text_count(after->bands[BAND_ALL].count).text,
		   text_duration(before->p50_ns).text, text_duration(after->p50_ns).text,
		   text_duration(before->p99_ns).text, text_duration(after->p99_ns).text);
	for (size_t i = 0; i <= change->ranked.count && i <= MOST_ROWS; i++) {
		struct latency_change row =
			i ? change->ranked.items[i - 1]
			  : (struct latency_change){ .before_ns = mean_ns(before),
						     .after_ns = mean_ns(after) };
		uint64_t ns = MAX(row.before_ns, row.after_ns) - MIN(row.before_ns, row.after_ns);
		if (i && ns <= MAX(mean_ns(before), mean_ns(after)) / NOISE_ONE_IN)
			return;
		if (i) {
			buf_add_string(&screen->text, "- ");
			phrase_add_cause(&screen->text, row.causes, row.cause);
		}
		AUTO_FREE char *difference = xasprintf(
			"%c%s", row.after_ns >= row.before_ns ? '+' : '-', text_duration(ns).text);
		AUTO_FREE char *lead =
			xasprintf("%10s %9s %9s  ", difference,
				  row.before_ns ? text_duration(row.before_ns).text : "-",
				  row.after_ns ? text_duration(row.after_ns).text : "-");
		screen_flush(screen, lead, 2);
	}
}

void diff_latencies_add_text(struct screen *screen, const struct changes *changes)
{
	for (size_t i = 0; i < changes->services.count && i < MOST_SERVICES; i++) {
		if (!i)
			screen_heading(screen,
				       "    change    before     after  The average request on");
		add_service(screen, changes->after->loaded.trace, &changes->services.items[i]);
	}
}

static void write_run(struct buf *out, const char *key, const struct service_findings *found)
{
	json_begin_object(out, key);
	json_uint(out, "count", found->bands[BAND_ALL].count);
	json_uint(out, "mean_ns", mean_ns(found));
	json_uint(out, "p50_ns", found->p50_ns);
	json_uint(out, "p99_ns", found->p99_ns);
	json_uint(out, "longest_ns", band_longest_ns(&found->bands[BAND_ALL]));
	json_end_object(out);
}

static void write_change(struct buf *out, const struct latency_change *change)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	phrase_add_cause(&text, change->causes, change->cause);
	json_begin_object(out, NULL);
	json_string(out, "kind", chain_ends[change->cause->end].kind);
	json_string(out, "reason", reasons[change->cause->reason].name);
	json_string(out, "program", change->cause->program);
	json_string(out, "text", buf_string(&text));
	json_uint(out, "before_ns", change->before_ns);
	json_uint(out, "after_ns", change->after_ns);
	json_end_object(out);
}

void diff_latencies_add_json(struct buf *out, const struct changes *changes)
{
	json_begin_array(out, "requests");
	vec_foreach (service, &changes->services) {
		CLEANUP(buf_deinit) struct buf address = { 0 };
		request_phrase_add_service(&address, changes->after->loaded.trace,
					   service->after->service);
		json_begin_object(out, NULL);
		json_string(out, "listen", buf_string(&address));
		write_run(out, "before", service->before);
		write_run(out, "after", service->after);
		json_begin_array(out, "causes");
		vec_foreach (change, &service->ranked)
			write_change(out, change);
		json_end_array(out);
		json_end_object(out);
	}
	json_end_array(out);
}
