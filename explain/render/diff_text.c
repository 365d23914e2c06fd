#include "explain/render/diff_text.h"

#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "explain/render/diff_latencies.h"
#include "explain/render/phrases.h"
#include "explain/render/screen.h"

enum {
	MOST_ROWS = 6, /* of the causes that grew, and again of those that shrank */
};

static struct short_text plain_amount(const struct diff_input *run, double value)
{
	struct short_text text;
	if (run->loaded.trace)
		return text_duration((uint64_t)fmin(value, 0x1p63));
	if (value >= 1000 && value < 1e7)
		return text_count((uint64_t)round(value));
	snprintf(text.text, sizeof(text.text), "%.3g", value);
	return text;
}

static struct short_text amount(const struct changes *changes, double value)
{
	if (changes->scale == SCALE_TOTAL)
		return screen_percent(value, fmax(diff_input_total(changes->after),
						  changes_before_total(changes)));
	return plain_amount(changes->after, value);
}

static const struct change *largest_change(const struct changes *changes)
{
	vec_foreach (change, &changes->ranked)
		if (!changes_is_noise(changes, change))
			return change;
	return NULL;
}

void diff_text_add_summary(struct buf *out, const struct changes *changes)
{
	const struct change *change = largest_change(changes);
	if (!changes->ranked.count) {
		buf_add_string(out, "Neither input has any time that counts.");
	} else if (!change) {
		buf_add_string(out, changes->scale == SCALE_TOTAL
					    ? "No cause changed its share by more than noise."
					    : "No cause changed by more than noise.");
	} else {
		buf_printf(out, "The largest change, %s from %s to %s%s: ",
			   change->after > change->before ? "up" : "down",
			   amount(changes, change->before).text,
			   amount(changes, change->after).text,
			   changes->scale == SCALE_TOTAL ? " of the total" : "");
		buf_add_string(out, phrase_add_subject(out, change->run->causes, change->cause,
						       &change->cause->who)
					    ? ", was "
					    : " was ");
		phrase_add_gist(out, change->cause);
		buf_add_char(out, '.');
	}
}

static void add_run(struct screen *screen, const char *lead, const struct diff_input *run)
{
	struct short_text total = plain_amount(run, diff_input_total(run));
	if (diff_input_is_command(run))
		buf_printf(&screen->text, "the command took %s", total.text);
	else if (run->loaded.trace)
		buf_printf(&screen->text, "%s of waiting and %s on a CPU in %s", total.text,
			   text_duration(run->explanation->running.ns).text,
			   text_duration(diff_input_length_ns(run)).text);
	else
		buf_printf(&screen->text, "%s that add up to %s", run->loaded.holds, total.text);
	if (run->loaded.trace && run->loaded.trace->lost_events)
		buf_printf(&screen->text, ", with %s events lost",
			   text_count(run->loaded.trace->lost_events).text);
	buf_printf(&screen->text, " (%s)", run->loaded.name);
	screen_flush(screen, lead, 2);
}

static void add_rows(struct screen *screen, const struct changes *changes, bool grown)
{
	size_t told = 0;
	vec_foreach (change, &changes->ranked) {
		if (told == MOST_ROWS || changes_is_noise(changes, change) ||
		    (change->after > change->before) != grown)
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
		phrase_add_cause(&screen->text, change->run->causes, change->cause);
		CLEANUP(buf_deinit) struct buf detail = { 0 };
		phrase_add_detail(&detail, change->run->causes, change->cause);
		if (detail.size)
			buf_printf(&screen->text, "; %s", buf_string(&detail));
		screen_flush(screen, lead, 2);
	}
}

void diff_text_add(struct buf *out, const struct changes *changes, bool colour)
{
	CLEANUP(screen_deinit) struct screen screen = { .out = out, .colour = colour };
	diff_text_add_summary(&screen.text, changes);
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
	diff_latencies_add_text(&screen, changes);
	add_rows(&screen, changes, true);
	add_rows(&screen, changes, false);
}
