/* The changes as text and as JSON. */
#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/json_writer.h"
#include "explain/render/json_stack.h"
#include "explain/render/screen.h"
#include "explain/render/sentences.h"
#include "report/diff/changes.h"

enum {
	JSON_VERSION = 1,
	MOST_ROWS = 6,      /* each way */
	LEAST_CHANGE = 200, /* of the larger total, one in so many */
};

static double before_total(const struct changes *changes)
{
	return run_total(changes->before) * changes->factor;
}

static struct short_text plain_amount(const struct run *run, double value)
{
	struct short_text text;
	if (run->trace)
		return text_duration((uint64_t)fmin(value, 0x1p63));
	if (value >= 1000 && value < 1e7)
		return text_count((uint64_t)round(value));
	snprintf(text.text, sizeof(text.text), "%.3g", value);
	return text;
}

static struct short_text amount(const struct changes *changes, double value)
{
	if (changes->scale == SCALE_TOTAL)
		return screen_percent(value,
				      fmax(run_total(changes->after), before_total(changes)));
	return plain_amount(changes->after, value);
}

static bool is_worth_telling(const struct changes *changes, const struct change *change)
{
	return fabs(change->after - change->before) >
	       fmax(before_total(changes), run_total(changes->after)) / LEAST_CHANGE;
}

static void add_summary(struct buf *out, const struct changes *changes)
{
	const struct change *change = changes->ranked.items;
	if (!changes->ranked.count) {
		buf_add_string(out, "Neither input has any time that counts.");
	} else if (!is_worth_telling(changes, change)) {
		buf_add_string(out, changes->scale == SCALE_TOTAL ? "No cause changed its share."
								  : "No cause changed.");
	} else {
		buf_printf(out, "The largest change, %s from %s to %s%s: %s was %s.",
			   change->after > change->before ? "up" : "down",
			   amount(changes, change->before).text,
			   amount(changes, change->after).text,
			   changes->scale == SCALE_TOTAL ? " of the total" : "",
			   change->cause->subject, change->cause->gist);
	}
}

static void add_run(struct screen *screen, const char *lead, const struct run *run)
{
	struct short_text total = plain_amount(run, run_total(run));
	if (run_is_command(run))
		buf_printf(&screen->text, "the command took %s", total.text);
	else if (run->trace)
		buf_printf(&screen->text, "%s of waiting and %s on a CPU in %s", total.text,
			   text_duration(run->explanation->running_ns).text,
			   text_duration(run_length_ns(run)).text);
	else
		buf_printf(&screen->text, "folded lines that add up to %s", total.text);
	if (run->trace && run->trace->lost_events)
		buf_printf(&screen->text, ", with %s events lost",
			   text_count(run->trace->lost_events).text);
	buf_printf(&screen->text, " (%s)", run->name);
	screen_flush(screen, lead, 2);
}

static void add_rows(struct screen *screen, const struct changes *changes, bool grown)
{
	size_t told = 0;
	vec_foreach (change, &changes->ranked) {
		if (told == MOST_ROWS || !is_worth_telling(changes, change))
			break;
		if ((change->after > change->before) != grown)
			continue;
		if (!told++)
			screen_heading(screen, grown ? "    change    before     after  Grew"
						     : "    change    before     after  Shrank");
		AUTO_FREE char *difference =
			xasprintf("%c%s", grown ? '+' : '-',
				  amount(changes, fabs(change->after - change->before)).text);
		AUTO_FREE char *lead =
			xasprintf("%10s %9s %9s  ", difference,
				  change->before > 0 ? amount(changes, change->before).text : "-",
				  change->after > 0 ? amount(changes, change->after).text : "-");
		words_add_cause(&screen->text, change->cause);
		CLEANUP(buf_deinit) struct buf detail = { 0 };
		words_add_detail(&detail, change->run->causes, change->cause);
		if (detail.size)
			buf_printf(&screen->text, "; %s", buf_string(&detail));
		screen_flush(screen, lead, 2);
	}
}

void changes_add_text(struct buf *out, const struct changes *changes, bool colour)
{
	CLEANUP(screen_deinit) struct screen screen = { .out = out, .colour = colour };
	add_summary(&screen.text, changes);
	screen_flush_bold(&screen, "", 3);
	buf_add_char(out, '\n');
	add_run(&screen, "Before: ", changes->before);
	add_run(&screen, "After:  ", changes->after);
	if (changes->scale == SCALE_TIME)
		buf_printf(&screen.text, "times before are multiplied by %.3g, to the same length",
			   changes->factor);
	else if (changes->scale == SCALE_TOTAL)
		buf_add_string(&screen.text,
			       "shares of each total; for equally long runs, use --scale none");
	if (screen.text.size)
		screen_flush(&screen, "Scale:  ", 1);
	add_rows(&screen, changes, true);
	add_rows(&screen, changes, false);
}

static void write_run(struct buf *out, const char *key, const struct run *run)
{
	json_begin_object(out, key);
	json_string(out, "input", run->name);
	json_double(out, "total", run_total(run));
	if (run->trace) {
		json_uint(out, "duration_ns", run_length_ns(run));
		json_uint(out, "lost_events", run->trace->lost_events);
	}
	json_end_object(out);
}

static void write_change(struct buf *out, const struct changes *changes,
			 const struct change *change)
{
	const struct cause *cause = change->cause;
	const struct explanation *explanation = change->run->explanation;
	double before = changes->after->trace ? round(change->before) : change->before;
	CLEANUP(buf_deinit) struct buf text = { 0 };
	words_add_cause(&text, cause);
	json_begin_object(out, NULL);
	json_string(out, "kind", ending_kind(cause->ending));
	json_string(out, "thread", cause->thread);
	json_stack(out, "stack", change->run->causes->stacks, shares_top_known(&cause->stacks).id,
		   explanation ? explanation->selection.filter->frames : FILTER_ALL_FRAMES);
	json_string(out, "text", buf_string(&text));
	json_double(out, "before", before);
	json_double(out, "after", change->after);
	json_double(out, "change", change->after - before);
	json_end_object(out);
}

void changes_add_json(struct buf *out, const struct changes *changes)
{
	CLEANUP(buf_deinit) struct buf json = { 0 }, summary = { 0 };
	add_summary(&summary, changes);
	json_begin_object(&json, NULL);
	json_uint(&json, "version", JSON_VERSION);
	json_string(&json, "summary", buf_string(&summary));
	json_string(&json, "scale", scale_names[changes->scale]);
	json_double(&json, "factor", changes->factor);
	json_string(&json, "unit", changes->after->trace ? "ns" : NULL);
	write_run(&json, "before", changes->before);
	write_run(&json, "after", changes->after);
	json_begin_array(&json, "causes");
	vec_foreach (change, &changes->ranked)
		write_change(&json, changes, change);
	json_end_array(&json);
	json_end_object(&json);
	buf_printf(out, "%s\n", buf_string(&json));
}
