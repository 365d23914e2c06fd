#include "collectors/funclatency/report.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/json_writer.h"

static void print_text(struct buf *out, const struct latency_format *format,
		       const struct functions *functions, const struct histogram_reader *reader)
{
	uint64_t count = 0, total_ns = 0;
	buf_add_char(out, '\n');
	if (format->timestamp)
		buf_printf(out, "%s\n", live_time_of_day(monotonic_ns()).text);
	vec_foreach (news, &reader->news) {
		if (format->keyed) {
			buf_add_string(out, "\nFunction = ");
			text_add_terminal(out, functions->list.items[news->key.function].name);
			if (functions->path)
				buf_printf(out, " [%u]", news->key.pid);
			buf_add_char(out, '\n');
		}
		histogram_print(out, &news->histogram, format->unit);
		count += histogram_count(&news->histogram);
		total_ns += news->histogram.total_ns;
	}
	uint64_t total = total_ns / format->unit_ns;
	if (count)
		buf_printf(out,
			   "\navg = %" PRIu64 " %s, total: %" PRIu64 " %s, count: %" PRIu64 "\n\n",
			   total / count, format->unit, total, format->unit, count);
}

static void add_json_buckets(struct buf *out, const struct latency_histogram *histogram)
{
	json_begin_array(out, "buckets");
	for (unsigned i = 0; i < LATENCY_BUCKETS; i++) {
		if (!histogram->buckets[i])
			continue;
		json_begin_object(out, NULL);
		json_uint(out, "low", histogram_low(i));
		json_uint(out, "high", histogram_high(i));
		json_uint(out, "count", histogram->buckets[i]);
		json_end_object(out);
	}
	json_end_array(out);
}

void latency_report(struct live *live, const struct latency_format *format,
		    const struct functions *functions, const struct histogram_reader *reader)
{
	if (!live->options->json) {
		print_text(&live->out, format, functions, reader);
		return;
	}
	uint64_t now_ns = monotonic_ns();
	vec_foreach (news, &reader->news) {
		live_json_begin(live, "histogram");
		live_json_time(live, now_ns);
		if (format->keyed)
			json_string(&live->out, "function",
				    functions->list.items[news->key.function].name);
		if (format->keyed && functions->path)
			json_uint(&live->out, "pid", news->key.pid);
		json_uint(&live->out, "count", histogram_count(&news->histogram));
		json_uint(&live->out, "total_ns", news->histogram.total_ns);
		json_string(&live->out, "unit", format->unit);
		add_json_buckets(&live->out, &news->histogram);
		live_json_end(live);
	}
}
