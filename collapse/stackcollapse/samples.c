#include "collapse/stackcollapse/samples.h"

#include "base/alloc.h"
#include "base/text.h"
#include "sources/perf/parse/payload.h"
#include "sources/perf/reader.h"

enum {
	OTHER_EVENTS_SHOWN = 8
};

/*
 * A frame's meaning says which labels stand for it. Nearly always that is one label, and the
 * meaning is that label plus 1. For none or several, the meaning is this bit together with an index
 * into `runs`. A meaning of 0 is one that is not known yet.
 */
#define MEANING_RUN UINT32_C(0x80000000)

/* The folding of one file. */
struct fold {
	struct samples *samples;
	struct perf_reader *reader;
	/* By frame. Java threads have a table of their own, as their labels lose a leading "L". */
	VEC(uint32_t) meanings[2];
	VEC(uint32_t) runs;      /* each is a count, followed by that many labels */
	VEC(uint8_t) expansions; /* by frame: whether --inline found its functions */
	VEC(uint32_t) line;
	struct buf text;
	uint64_t lost;
};

void samples_deinit(struct samples *samples)
{
	totals_deinit(&samples->totals);
	vec_foreach (note, &samples->notes)
		free(*note);
	vec_deinit(&samples->notes);
	buf_deinit(&samples->event);
	interner_deinit(&samples->others);
	inliner_deinit(&samples->inliner);
}

static void fold_deinit(struct fold *fold)
{
	perf_reader_close(fold->reader);
	vec_deinit(&fold->meanings[0]);
	vec_deinit(&fold->meanings[1]);
	vec_deinit(&fold->runs);
	vec_deinit(&fold->expansions);
	vec_deinit(&fold->line);
	buf_deinit(&fold->text);
}

/* Interns the labels in fold->text, each of which ends in ';'. */
static uint32_t meaning_of_text(struct fold *fold)
{
	size_t run = fold->runs.count;
	vec_push(&fold->runs, 0);
	const char *at = buf_string(&fold->text);
	for (const char *end; (end = strchr(at, ';')); at = end + 1)
		vec_push(&fold->runs, intern(&fold->samples->totals.labels, at, end - at));
	fold->runs.items[run] = fold->runs.count - run - 1;
	if (fold->runs.items[run] != 1)
		return MEANING_RUN | run;
	fold->runs.count = run;
	return fold->runs.items[run + 1] + 1;
}

static int learn_frame(struct fold *fold, uint32_t id, bool in_java, struct error *err)
{
	struct samples *samples = fold->samples;
	struct perf_frame frame = perf_reader_frame(fold->reader, id);
	fold->text.size = 0;
	if (samples->options.inlines && sample_labels_can_expand(&frame)) {
		struct slice answer;
		if (inliner_ask(&samples->inliner, &frame, &answer, err))
			return -1;
		sample_labels_add_expanded(&fold->text, answer, &samples->options);
		*vec_slot(&fold->expansions, id) = fold->text.size > 0;
	}
	if (!fold->text.size)
		sample_labels_add_frame(&fold->text, &frame, in_java, &samples->options);
	*vec_slot(&fold->meanings[in_java], id) = meaning_of_text(fold);
	return 0;
}

/*
 * Counts the frames just before number `index` that perf itself found to be inlined at its address.
 * --inline has found those too, and they must not appear twice.
 */
static size_t count_inlined(struct fold *fold, const uint32_t *frames, size_t index)
{
	struct slice address = perf_reader_frame(fold->reader, frames[index]).address;
	size_t count = 0;
	for (; count < index; count++) {
		struct perf_frame inner =
			perf_reader_frame(fold->reader, frames[index - count - 1]);
		if (!slice_empty(inner.module) || !slice_equal(inner.address, address))
			break;
	}
	return count;
}

/*
 * Appends the labels of frame number *index the slow way, for a frame that is new or is not just
 * one label. It lowers *index past any frames that those labels cover too.
 */
static int add_frame(struct fold *fold, const uint32_t *frames, size_t *index, bool in_java,
		     struct error *err)
{
	uint32_t id = frames[*index];
	if (!*vec_slot(&fold->meanings[in_java], id) && learn_frame(fold, id, in_java, err))
		return -1;
	uint32_t meaning = fold->meanings[in_java].items[id];
	if (meaning & MEANING_RUN) {
		const uint32_t *run = &fold->runs.items[meaning & ~MEANING_RUN];
		for (uint32_t i = 1; i <= run[0]; i++)
			vec_push(&fold->line, run[i]);
		if (run[0] && id < fold->expansions.count && fold->expansions.items[id])
			*index -= count_inlined(fold, frames, *index);
	} else {
		vec_push(&fold->line, meaning - 1);
	}
	return 0;
}

static int add_sample(struct fold *fold, const struct perf_record *record, struct error *err)
{
	struct samples *samples = fold->samples;
	fold->text.size = fold->line.count = 0;
	sample_labels_add_thread(&fold->text, record, &samples->options);
	vec_push(&fold->line, intern(&samples->totals.labels, fold->text.data, fold->text.size));

	bool in_java = slice_starts(record->comm, "java");
	for (size_t left = record->frame_count; left;) {
		vec_reserve(&fold->line, fold->line.count + left);
		uint32_t *next = fold->line.items + fold->line.count;
		const uint32_t *meanings = fold->meanings[in_java].items;
		for (size_t known = fold->meanings[in_java].count; left; left--) {
			uint32_t id = record->frames[left - 1];
			if (id >= known || !meanings[id] || meanings[id] >= MEANING_RUN)
				break;
			*next++ = meanings[id] - 1;
		}
		fold->line.count = next - fold->line.items;
		if (left && (left--, add_frame(fold, record->frames, &left, in_java, err)))
			return -1;
	}
	totals_add(&samples->totals, fold->line.items, fold->line.count, record->period ?: 1);
	samples->counted++;
	return 0;
}

/* Samples of different events have different units, so only one event counts. */
static bool counts(struct samples *samples, const struct perf_record *record)
{
	if (!record->has_stack && !record->frame_count) {
		samples->stackless++;
		return false;
	}
	struct slice event = record->event;
	struct buf *chosen = &samples->event;
	if (!chosen->size)
		buf_add(chosen, event.start, slice_size(event));
	struct slice wanted = slice_over(chosen->data, chosen->size);
	const char *filter = samples->options.event_filter;
	if (slice_empty(event) ||
	    (filter && *filter ? slice_equal : payload_is_same_event)(event, wanted))
		return true;
	if (interner_count(&samples->others) <= OTHER_EVENTS_SHOWN)
		intern(&samples->others, event.start, slice_size(event));
	return false;
}

static int fold_records(struct fold *fold, struct error *err)
{
	const struct perf_record *records;
	ssize_t count;
	while ((count = perf_reader_next(fold->reader, &records, err)) > 0) {
		for (const struct perf_record *record = records; record < records + count;
		     record++) {
			if (record->kind == PERF_LOST)
				fold->lost += record->period;
			else if (!perf_is_switch_record(record->kind) &&
				 counts(fold->samples, record) && add_sample(fold, record, err))
				return -1;
		}
	}
	return (int)count;
}

int samples_read(struct samples *samples, struct input *input, struct error *err)
{
	const struct sample_options *options = &samples->options;
	if (options->event_filter && !samples->event.size)
		buf_add_string(&samples->event, options->event_filter);
	struct perf_reader_options reading = { .threads = samples->threads,
					       .detail = { .addresses = options->inlines,
							   .unknown_addresses = options->addrs,
							   .sources = options->srcline } };
	CLEANUP(fold_deinit) struct fold fold = { .samples = samples };
	fold.reader = perf_reader_open(input, &reading, err);
	if (!fold.reader || fold_records(&fold, err))
		return -1;
	char *unread = perf_reader_unread_note(fold.reader);
	if (unread)
		vec_push(&samples->notes, unread);
	if (fold.lost)
		vec_push(
			&samples->notes,
			xasprintf("%s: perf lost %s events; give `perf record` a larger buffer, as "
				  "with -m 64M",
				  input_name(input), text_count(fold.lost).text));
	return 0;
}

void samples_finish(struct samples *samples)
{
	CLEANUP(buf_deinit) struct buf others = { 0 };
	for (uint32_t id = 1; id < interner_count(&samples->others); id++)
		buf_printf(&others, "%s%s", id > 1 ? ", " : "",
			   interned_string(&samples->others, id));
	const char *event = buf_string(&samples->event), *filter = samples->options.event_filter;

	if (others.size && !samples->counted)
		vec_push(&samples->notes, xasprintf("no samples of %s; the input has %s", event,
						    buf_string(&others)));
	else if (others.size && !(filter && *filter))
		vec_push(
			&samples->notes,
			xasprintf(
				"only the first event, %s, counts; --event-filter chooses another: %s",
				event, buf_string(&others)));
	else if (samples->stackless && !samples->counted)
		vec_push(&samples->notes,
			 xstrdup("the events have no stacks. To record and print them:\n"
				 "    perf record -g ...\n"
				 "    perf script -F comm,pid,tid,time,period,event,ip,sym,dso"));
	else if (!samples->counted)
		vec_push(&samples->notes, xstrdup("the input has no samples"));
}
