/* Each thread on its own: between two of its own events, look at what came in between. */
#include "base/alloc.h"
#include "tests/unit/model.h"

/* A stay on a CPU that no sample fell in, or else one sample. */
struct piece_of_run {
	const char *after; /* the stack of the thread's last sleep */
	const char *sample;
	unsigned from, to;
};

struct runs {
	const char *last_sleep;
	VEC(struct piece_of_run) pieces;
};

struct reading {
	struct model *model;
	struct runs *runs;
	unsigned thread;
	const struct happening *first, *end; /* of the history */
};

static bool is_switch_in(const struct reading *reading, const struct happening *at)
{
	return at->type == HAPPENS_SWITCH && at->other == reading->thread;
}

static bool is_switch_out(const struct reading *reading, const struct happening *at)
{
	return at->type == HAPPENS_SWITCH && at->thread == reading->thread;
}

static bool is_own(const struct reading *reading, const struct happening *at)
{
	return at->thread == reading->thread && at->type != HAPPENS_RENAME &&
	       at->type != HAPPENS_LOSS;
}

static bool is_wake(const struct reading *reading, const struct happening *at)
{
	return (at->type == HAPPENS_WAKE || at->type == HAPPENS_FORK) &&
	       at->other == reading->thread && at->thread != reading->thread;
}

static bool is_loss(const struct reading *reading, const struct happening *at)
{
	return at->type == HAPPENS_LOSS && at->thread == reading->thread;
}

static unsigned tick_of(const struct reading *reading, const struct happening *at)
{
	return at == reading->end ? reading->model->last_tick : at->tick;
}

static const char *name_at(const struct reading *reading, unsigned thread,
			   const struct happening *at)
{
	while (at-- > reading->first)
		if (at->type == HAPPENS_RENAME && at->thread == thread)
			return at->text;
	return "";
}

static void paint(const struct reading *reading, unsigned from, unsigned to, struct deed deed)
{
	deed.ticks = to - from;
	if (deed.type == DEED_ASLEEP || deed.type == DEED_NOT_STARTED)
		reading->runs->last_sleep = deed.stack;
	for (unsigned tick = from; tick < to; tick++)
		reading->model->deeds[reading->thread][tick] = deed;
}

/* Whether a wake by another came since the thread's previous event, and within 1 ms. */
static bool was_woken_early(const struct reading *reading, const struct happening *running,
			    const struct happening *out)
{
	for (const struct happening *at = out - 1; at > running; at--) {
		if (is_own(reading, at) || is_loss(reading, at))
			return false;
		if (is_wake(reading, at))
			return (out->tick - at->tick) * HISTORY_TICK_NS <= 1000000;
	}
	return false;
}

struct stretch {
	const struct happening
		*back;         /* the event that shows the thread on a CPU again, or the end */
	unsigned running_tick; /* from when it ran */
};

/* Paints a time off CPU that starts with `deed`, and in which events from `at` on may fall. */
static struct stretch paint_wait(const struct reading *reading, const struct happening *at,
				 unsigned start, struct deed deed, bool woken_early)
{
	const struct happening *wake = NULL;
	bool lost = false;
	for (; at < reading->end && !is_own(reading, at) && !is_switch_in(reading, at); at++) {
		lost |= is_loss(reading, at) && (wake || deed.type != DEED_NOT_STARTED);
		if (!wake && !lost && is_wake(reading, at) &&
		    (deed.type == DEED_ASLEEP ||
		     (deed.type == DEED_NOT_STARTED && at->type == HAPPENS_FORK)))
			wake = at;
	}
	unsigned end = tick_of(reading, at);
	bool at_end = at == reading->end, no_switch = !at_end && is_own(reading, at);
	bool doubted = lost || no_switch ||
		       (at_end && reading->model->history->origin == EVENTS_PERF_TEXT);
	deed.wait_ticks = end - start;

	if (wake) {
		if (deed.type == DEED_NOT_STARTED)
			deed.name = name_at(reading, reading->thread, wake);
		deed.wake = wake;
		deed.waker_name = name_at(reading, wake->thread, wake);
		deed.wait_ticks = (doubted ? wake->tick : end) - start;
		paint(reading, start, wake->tick, deed);
		start = wake->tick;
		if (deed.type == DEED_NOT_STARTED)
			deed.wait_ticks = end - start;
	}
	if (wake || (woken_early && deed.type == DEED_ASLEEP))
		deed.type = DEED_WOKEN;
	if (deed.type == DEED_WOKEN && no_switch && !lost)
		return (struct stretch){ at, start };

	deed.never_woken = at_end;
	if (deed.type == DEED_NOT_STARTED ||
	    (deed.type == DEED_ASLEEP ? lost || no_switch : doubted))
		deed = (struct deed){ .type = DEED_UNTRACED };
	paint(reading, start, end, deed);
	return (struct stretch){ at, end };
}

static void paint_samples(const struct reading *reading, const struct happening *from,
			  const struct happening *to, unsigned start, struct deed deed)
{
	struct runs *runs = reading->runs;
	size_t earlier = runs->pieces.count;
	for (const struct happening *at = from; at < to; at++) {
		if (at->type == HAPPENS_SAMPLE && at->thread == reading->thread) {
			vec_push(&runs->pieces,
				 (struct piece_of_run){ runs->last_sleep, .sample = at->text });
			deed.stack = at->text;
			paint(reading, start, at->tick, deed);
			start = at->tick;
		}
	}
	paint(reading, start, tick_of(reading, to), deed);
	if (runs->pieces.count == earlier)
		vec_push(&runs->pieces, (struct piece_of_run){ runs->last_sleep, NULL, start,
							       tick_of(reading, to) });
}

/* Sleeps are in one place if their user frames are the same. */
static bool is_same_place(const char *a, const char *b)
{
	size_t length = strcspn(a, "|") ?: strlen(a);
	return length == (strcspn(b, "|") ?: strlen(b)) && !strncmp(a, b, length);
}

/* The stack of the sample that is as far through its like as this stay is through its own. */
static const char *lent_sample(const struct runs *runs, const struct piece_of_run *stay)
{
	unsigned samples = 0, ticks = 0, earlier_ticks = 0;
	vec_foreach (piece, &runs->pieces) {
		if (!is_same_place(piece->after, stay->after))
			continue;
		samples += piece->sample != NULL;
		ticks += piece->to - piece->from;
		earlier_ticks += piece < stay ? piece->to - piece->from : 0;
	}
	if (!ticks)
		return "";
	unsigned skipped = (2 * earlier_ticks + stay->to - stay->from) * samples / (2 * ticks);
	vec_foreach (piece, &runs->pieces)
		if (piece->sample && is_same_place(piece->after, stay->after) && !skipped--)
			return piece->sample;
	return "";
}

static void lend_samples(const struct reading *reading)
{
	vec_foreach (stay, &reading->runs->pieces)
		for (unsigned tick = stay->from; tick < stay->to; tick++)
			reading->model->deeds[reading->thread][tick].stack =
				lent_sample(reading->runs, stay);
}

/* Paints a time on a CPU, in which events from `at` on may fall. Returns the one that ends it. */
static const struct happening *paint_run(const struct reading *reading, const struct happening *at,
					 unsigned start, bool ever_out)
{
	const struct happening *first = at;
	while (at < reading->end && !is_switch_out(reading, at) && !is_switch_in(reading, at) &&
	       !is_loss(reading, at))
		at++;
	bool trusted = at < reading->end
			       ? is_switch_out(reading, at)
			       : ever_out || reading->model->history->origin == EVENTS_CAPTURE;
	struct deed deed = { .type = DEED_RUNNING,
			     .name = name_at(reading, reading->thread, at),
			     .stack = "",
			     .state = 'R' };
	if (trusted)
		paint_samples(reading, first, at, start, deed);
	else
		paint(reading, start, tick_of(reading, at), (struct deed){ .type = DEED_UNTRACED });
	return at;
}

static void paint_thread(const struct reading *reading)
{
	struct deed unborn = { .type = DEED_NOT_STARTED, .stack = "[not started]", .state = 'R' };
	struct stretch next =
		paint_wait(reading, reading->first, reading->model->first_tick, unborn, false);
	for (bool ever_out = false; next.back < reading->end;) {
		const struct happening *began = next.back;
		const struct happening *at = paint_run(reading, began + !is_own(reading, began),
						       next.running_tick, ever_out);
		if (at == reading->end)
			return;
		if (is_loss(reading, at)) {
			next = paint_wait(reading, at, at->tick,
					  (struct deed){ .type = DEED_UNTRACED }, false);
		} else if (!is_switch_out(reading, at)) {
			next = (struct stretch){ at, at->tick };
		} else if (at->state == 'X') {
			return;
		} else {
			struct deed deed = { .type = at->state == 'R' ? DEED_PREEMPTED
								      : DEED_ASLEEP,
					     .name = name_at(reading, reading->thread, at),
					     .stack = at->text,
					     .state = at->state };
			next = paint_wait(reading, at + 1, at->tick, deed,
					  was_woken_early(reading, began, at));
			ever_out = true;
		}
	}
}

void model_init(struct model *model, const struct history *history)
{
	*model = (struct model){ .history = history };
	vec_foreach (at, &history->happenings) {
		if (at->type == HAPPENS_RENAME)
			continue;
		model->first_tick = model->first_tick ? model->first_tick : at->tick;
		model->last_tick = at->tick;
	}
	const struct happening *first = history->happenings.items;
	for (unsigned thread = 1; thread <= history->threads; thread++) {
		model->deeds[thread] = xcalloc(model->last_tick + 1, sizeof(struct deed));
		struct runs runs = { .last_sleep = "" };
		struct reading reading = { model, &runs, thread, first,
					   first + history->happenings.count };
		if (history->roles[thread] != ROLE_NAMED)
			paint_thread(&reading);
		lend_samples(&reading);
		vec_deinit(&runs.pieces);
	}
}

void model_deinit(struct model *model)
{
	for (unsigned thread = 1; thread <= model->history->threads; thread++)
		free(model->deeds[thread]);
}
