#include "explain/render/counted_answer.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/json_writer.h"
#include "explain/render/explanation_json.h"
#include "explain/render/phrases.h"
#include "explain/render/screen.h"

enum {
	MOST_ROWS = 12,
	ANSWER_LINES = 7,
};

static uint64_t whole_number(double value)
{
	return (uint64_t)MIN(value, 0x1p63);
}

static struct short_text amount(const struct profile *profile, double value)
{
	return profile->unit_ns ? text_duration(whole_number(value * (double)profile->unit_ns))
				: text_count(whole_number(value));
}

static void add_sleep(struct buf *out, const struct counted_place *place)
{
	if (place->is_preempted)
		buf_add_string(out, "waiting for a CPU");
	else
		buf_printf(out, place->sleep.label ? "waiting for %s" : "%s",
			   place->sleep.label ?: "asleep");
	buf_add_string(out, place->sleep.path.call ? " in " : "");
	phrase_add_call_path(out, &place->sleep.path);
	if (place->waker)
		buf_printf(out, ", until a wake from %s", place->waker);
}

static void add_activity(struct buf *out, const struct profile *profile,
			 const struct counted_place *place)
{
	if (profile->measure == MEASURE_OFF_CPU) {
		add_sleep(out, place);
	} else if (place->sample.kind == SAMPLE_NO_STACK) {
		buf_add_string(out, "in a place that has no stack");
	} else {
		buf_add_string(out, "in ");
		phrase_add_sample_site(out, &place->sample);
	}
}

static void add_place(struct buf *out, const struct profile *profile,
		      const struct counted_place *place)
{
	if (place->thread)
		buf_printf(out, "%s: ", place->thread);
	add_activity(out, profile, place);
}

static void add_summary(struct buf *out, const struct counted_places *places, const char *holds)
{
	static const struct {
		const char *counted, *unknown;
	} words[] = {
		[MEASURE_UNKNOWN] = { "values",
				      "what the values count, nor whether any thread waited for another" },
		[MEASURE_CPU] = { "time on a CPU", "how long threads waited, or for what" },
		[MEASURE_OFF_CPU] = { "time off a CPU",
				      "whether a wait held anything up, nor what the thread that ended it was waiting for" },
	};
	const struct profile *profile = places->parts.profile;
	if (places->ranked.count) {
		const struct counted_place *largest = places->ranked.items;
		bool is_time = profile->unit_ns || profile->measure == MEASURE_CPU;
		buf_printf(out, "%s was ", largest->thread ?: "A thread");
		add_activity(out, profile, largest);
		buf_printf(out, " (%s of the %s)",
			   screen_percent(largest->value, places->total).text,
			   words[is_time ? profile->measure : MEASURE_UNKNOWN].counted);
	} else {
		buf_add_string(out, places->idle > 0 ? "Every stack is idle" : "No stack counts");
	}
	buf_printf(out, ". The input holds %s, which cannot tell %s.", holds,
		   words[profile->measure].unknown);
}

void counted_answer_add_text(struct buf *out, const struct counted_places *places,
			     const char *holds, bool colour)
{
	const struct profile *profile = places->parts.profile;
	CLEANUP(screen_deinit) struct screen screen = { out, colour, { 0 } };
	add_summary(&screen.text, places, holds);
	screen_flush_bold(&screen, "", ANSWER_LINES);
	if (places->ranked.count)
		screen_heading(&screen, profile->unit_ns ? "          time share  Where"
							 : "         value share  Where");
	double rest = places->total;
	for (size_t i = 0; i < places->ranked.count && i <= MOST_ROWS; i++) {
		double value = i < MOST_ROWS ? places->ranked.items[i].value : rest;
		if (i < MOST_ROWS)
			add_place(&screen.text, profile, &places->ranked.items[i]);
		else
			buf_printf(&screen.text, "%s smaller",
				   text_count(places->ranked.count - i).text);
		AUTO_FREE char *lead = xasprintf("%14s %5s  ", amount(profile, value).text,
						 screen_percent(value, places->total).text);
		screen_flush(&screen, lead, 2);
		rest -= value;
	}
	buf_add_char(out, '\n');
	if (places->idle > 0)
		buf_printf(out, "Idle:   %s is set aside (--keep-idle counts it)\n",
			   amount(profile, places->idle).text);
	buf_add_string(out,
		       "Closer: for whole chains, record with: sudo wakechain run -p PID -d 10\n");
}

static void write_value(struct buf *out, const struct profile *profile, const char *key,
			const char *key_in_ns, double value)
{
	json_double(out, key, value);
	if (profile->unit_ns)
		json_uint(out, key_in_ns, whole_number(value * (double)profile->unit_ns));
}

void counted_answer_add_json(struct buf *out, const struct counted_places *places,
			     const char *holds)
{
	static const char *const measures[] = {
		[MEASURE_CPU] = "cpu", [MEASURE_OFF_CPU] = "off_cpu"
	};
	const struct profile *profile = places->parts.profile;
	CLEANUP(buf_deinit) struct buf text = { 0 };
	json_begin_object(out, NULL);
	json_uint(out, "version", EXPLANATION_JSON_VERSION);
	json_string(out, "mode", "stacks");
	add_summary(&text, places, holds);
	json_string(out, "summary", buf_string(&text));
	json_string(out, "measure", measures[profile->measure]);
	write_value(out, profile, "total", "total_ns", places->total);
	write_value(out, profile, "idle_total", "idle_ns", places->idle);
	json_begin_array(out, "causes");
	vec_foreach (place, &places->ranked) {
		json_begin_object(out, NULL);
		json_string(out, "thread", place->thread);
		text.size = 0;
		add_place(&text, profile, place);
		json_string(out, "text", buf_string(&text));
		write_value(out, profile, "value", "ns", place->value);
		json_begin_array(out, "stack");
		for (size_t i = !profile->lacks_threads; i < place->heaviest.count; i++)
			json_string(out, NULL, profile_frame(profile, place->heaviest.frames[i]));
		json_end_array(out);
		json_end_object(out);
	}
	json_end_array(out);
	json_end_object(out);
}
