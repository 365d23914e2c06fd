#include "report/export/perfetto.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/json_writer.h"
#include "base/map.h"
#include "base/program.h"
#include "explain/analysis/critical_path.h"
#include "explain/rules/idle.h"
#include "report/export/perfetto_requests.h"
#include "report/export/slice_text.h"

/* Tracks that are not threads get ids that Linux never gives out. */
enum {
	PATH_ID = 5000000,
	INTERRUPT_ID = PATH_ID + 1, /* the process that holds a track for each kind of interrupt */
	REQUESTS_ID = PATH_ID + 2,
	STACKS_ID = PATH_ID + 99,
	TIMER_ID = PATH_ID + 3, /* the first of those tracks */
	SPARE_IDS =
		PATH_ID + 100, /* a thread whose own id is unknown or taken gets one from here */
};

enum {
	WRITE_SIZE = 64 << 10
};

struct track {
	uint32_t pid, tid;
};

struct exporter {
	FILE *out;
	const struct trace *trace;
	const struct chain_options *options;
	struct selection selection;
	struct buf json; /* what has not been written to `out` yet */
	uint64_t arrows;
	uint64_t headless_ns; /* the time of the last arrow, if that still needs its head; or 0 */
	bool chooses_waits;   /* whether the filter does more than --from and --to */
	bool compact;
	struct interner stacks; /* their texts, if it is compact */
	struct map named_tids, named_pids;
	struct map leaders;           /* by pid: the thread that the process is named after */
	VEC(struct track) tracks;     /* by thread */
	VEC(struct slice_text) texts; /* by kind of span; all zeroes until it is used */
};

/* Starts an event. Its members go to the buffer that this returns. */
static struct buf *begin_event(struct exporter *exporter, const char *phase, struct track track,
			       const char *name)
{
	struct buf *json = &exporter->json;
	json_break_line(json);
	if (json->size >= WRITE_SIZE) {
		fwrite(json->data, 1, json->size, exporter->out);
		json->size = 0;
	}
	json_begin_object(json, NULL);
	json_string(json, "ph", phase);
	json_uint(json, "pid", track.pid);
	json_uint(json, "tid", track.tid);
	json_string(json, "name", name);
	return json;
}

/* The format counts in microseconds, from the start of the trace. */
static void add_timestamp(struct exporter *exporter, uint64_t ns)
{
	json_thousandths(&exporter->json, "ts", ns - exporter->trace->start_ns);
}

static void write_name(struct exporter *exporter, struct track track, const char *key,
		       const char *name)
{
	struct buf *event = begin_event(exporter, "M", track, key);
	json_begin_object(event, "args");
	json_string(event, "name", name);
	json_end_object(event);
	json_end_object(event);
}

/* Names a track, and its process, when they are first used. */
static struct track use_track(struct exporter *exporter, struct track track, const char *name,
			      const char *process)
{
	if (!map_slot(&exporter->named_pids, track.pid)->value++)
		write_name(exporter, track, "process_name", process);
	if (!map_slot(&exporter->named_tids, track.tid)->value++)
		write_name(exporter, track, "thread_name", name);
	return track;
}

static const char *name_of(const struct trace *trace, uint32_t thread)
{
	return trace->names.items[trace->threads.items[thread].name].text;
}

static void assign_tracks(struct exporter *exporter)
{
	CLEANUP(map_deinit) struct map taken = { 0 };
	for (uint32_t id = 1; id < exporter->trace->threads.count; id++) {
		const struct thread *thread = &exporter->trace->threads.items[id];
		bool keeps_tid = thread->tid && thread->tid < PATH_ID &&
				 !map_slot(&taken, thread->tid)->value++;
		struct track track = { .tid = keeps_tid ? thread->tid : SPARE_IDS + id };
		track.pid = thread->pid && thread->pid < PATH_ID ? thread->pid : track.tid;
		*vec_slot(&exporter->tracks, id) = track;
		struct map_entry *leader = map_slot(&exporter->leaders, track.pid);
		if (!leader->value || track.tid == track.pid)
			leader->value = id;
	}
}

static struct track thread_track(struct exporter *exporter, uint32_t thread)
{
	struct track track = exporter->tracks.items[thread];
	return use_track(exporter, track, name_of(exporter->trace, thread),
			 name_of(exporter->trace, map_get(&exporter->leaders, track.pid)));
}

static struct track interrupt_track(struct exporter *exporter, enum chain_end end)
{
	struct track track = { INTERRUPT_ID, TIMER_ID + end - CHAIN_END_TIMER };
	return use_track(exporter, track, chain_ends[end].label, "interrupts");
}

static const struct slice_text *text_of(struct exporter *exporter, const struct span *span)
{
	struct slice_text *text = vec_slot(&exporter->texts, span->kind);
	if (!text->title)
		slice_text_init(text, exporter->trace, span_kind(exporter->trace, span),
				exporter->options, exporter->compact ? &exporter->stacks : NULL);
	return text;
}

/* In this format, a slice is a stretch of time on one track. */
struct track_slice {
	struct track track;
	const char *category, *title;
	const char *args; /* JSON members */
	uint64_t start_ns, end_ns;
	uint64_t arrow; /* the id of one that starts or ends in it, or 0 */
	bool is_head;
};

static void write_slice(struct exporter *exporter, struct track_slice slice)
{
	struct buf *event = begin_event(exporter, "X", slice.track, slice.title);
	if (!exporter->compact)
		json_string(event, "cat", slice.category);
	add_timestamp(exporter, slice.start_ns);
	json_thousandths(event, "dur", slice.end_ns - slice.start_ns);
	if (slice.arrow) {
		json_uint(event, "bind_id", slice.arrow);
		json_bool(event, slice.is_head ? "flow_in" : "flow_out", true);
	}
	if (*slice.args) {
		json_begin_object(event, "args");
		json_raw(event, NULL, slice.args);
		json_end_object(event);
	}
	json_end_object(event);
}

static void write_arrow_end(struct exporter *exporter, bool is_head, struct track track,
			    uint64_t ns)
{
	struct buf *event = begin_event(exporter, is_head ? "f" : "s", track, "wake");
	json_string(event, "cat", "wake");
	json_uint(event, "id", exporter->arrows);
	/* This binds the head to the slice that encloses it, and not to the next one. */
	if (is_head)
		json_string(event, "bp", "e");
	add_timestamp(exporter, ns);
	json_end_object(event);
}

/* An arrow needs a slice at each end, and a waker may have none. So each gets one of no length. */
static void write_wake(struct exporter *exporter, uint32_t thread, const struct span *sleep,
		       uint64_t ns)
{
	const struct trace *trace = exporter->trace;
	enum chain_end end = span_kind(trace, sleep)->end;
	bool by_thread = end == CHAIN_END_NONE && sleep->other != THREAD_IDLE &&
			 sleep->other != THREAD_UNKNOWN;
	if (!by_thread && !chain_end_is_interrupt(end))
		return;
	struct track from =
		by_thread ? thread_track(exporter, sleep->other) : interrupt_track(exporter, end);
	struct track to = thread_track(exporter, thread);
	AUTO_FREE char *title = xasprintf("wakes %s", name_of(trace, thread));
	exporter->arrows++;
	write_slice(exporter, (struct track_slice){
				      from, "wake", title, text_of(exporter, sleep)->wake_args, ns,
				      ns, exporter->compact ? exporter->arrows : 0, false });
	if (exporter->compact) {
		exporter->headless_ns = ns;
		return;
	}
	write_arrow_end(exporter, false, from, ns);
	write_slice(exporter, (struct track_slice){ to, "wake", "woken", "", ns, ns, 0, false });
	write_arrow_end(exporter, true, to, ns);
}

/*
 * A compact arrow is part of its two slices. Its head is in the thread's next one, if that starts
 * at the wake. `next` is NULL if there is none.
 */
static void place_head(struct exporter *exporter, uint32_t thread, struct track_slice *next)
{
	uint64_t ns = exporter->headless_ns;
	exporter->headless_ns = 0;
	if (ns && next && next->start_ns == ns) {
		next->arrow = exporter->arrows;
		next->is_head = true;
	} else if (ns) {
		write_slice(exporter,
			    (struct track_slice){ thread_track(exporter, thread), "wake", "woken",
						  "", ns, ns, exporter->arrows, true });
	}
}

static bool shows_span(const struct exporter *exporter, uint32_t id, const struct span *span)
{
	const struct trace *trace = exporter->trace;
	if (!exporter->chooses_waits)
		return span_kind(trace, span)->state != SPAN_UNTRACED;
	return selection_has_span(&exporter->selection, id, span,
				  trace_wait_ns(trace, &trace->threads.items[id], span));
}

/* Narrows a slice to --from and --to. Returns whether any of it is left. */
static bool clip(const struct selection *selection, struct track_slice *slice)
{
	slice->start_ns = MAX(slice->start_ns, selection->from_ns);
	slice->end_ns = MIN(slice->end_ns, selection->to_ns);
	return slice->start_ns < slice->end_ns;
}

static size_t write_thread(struct exporter *exporter, uint32_t id)
{
	const struct thread *thread = &exporter->trace->threads.items[id];
	size_t written = 0;
	vec_foreach (span, &thread->spans) {
		const struct span_kind *kind = span_kind(exporter->trace, span);
		uint64_t end_ns = span_end_ns(thread, span);
		struct track_slice slice = { .start_ns = span->start_ns, .end_ns = end_ns };
		if (!shows_span(exporter, id, span) || !clip(&exporter->selection, &slice))
			continue;
		if (!(kind->flags & SPAN_NOT_STARTED)) {
			const struct slice_text *text = text_of(exporter, span);
			slice.track = thread_track(exporter, id);
			slice.category = text->category;
			slice.title = text->title;
			slice.args = text->args;
			place_head(exporter, id, &slice);
			write_slice(exporter, slice);
			written++;
		}
		if (kind->state == SPAN_ASLEEP && slice.end_ns == end_ns)
			write_wake(exporter, id, span, end_ns);
	}
	place_head(exporter, id, NULL);
	return written;
}

static void write_step(void *context, const struct critical_step *step)
{
	struct exporter *exporter = context;
	const struct trace *trace = exporter->trace;
	const struct slice_text *text = step->span ? text_of(exporter, step->span) : NULL;
	const char *name = step->span && span_kind(trace, step->span)->name
				   ? trace->names.items[span_kind(trace, step->span)->name].text
				   : name_of(trace, step->thread);
	AUTO_FREE char *title = xasprintf("%s: %s", name, text ? text->title : "untraced");
	write_slice(exporter, (struct track_slice){ { PATH_ID, PATH_ID },
						    "critical path",
						    title,
						    text && !exporter->compact ? text->args : "",
						    step->start_ns,
						    step->end_ns,
						    0,
						    false });
}

/* Returns how long a thread waited, in waits that pass the filter and are not idle. */
static uint64_t waited_ns(const struct exporter *exporter, const struct idle *idle, uint32_t id)
{
	const struct trace *trace = exporter->trace;
	const struct thread *thread = &trace->threads.items[id];
	uint64_t ns = 0;
	vec_foreach (span, &thread->spans) {
		struct track_slice slice = { .start_ns = span->start_ns,
					     .end_ns = span_end_ns(thread, span) };
		if (span_kind(trace, span)->state != SPAN_RUNNING &&
		    !idle_has_span(idle, id, span) &&
		    selection_has_span(&exporter->selection, id, span,
				       trace_wait_ns(trace, thread, span)) &&
		    clip(&exporter->selection, &slice))
			ns += slice.end_ns - slice.start_ns;
	}
	return ns;
}

static uint32_t longest_waiter(const struct exporter *exporter)
{
	struct idle *idle = idle_create(exporter->trace);
	uint32_t longest = 0;
	uint64_t longest_ns = 0;
	for (uint32_t id = 1; id < exporter->trace->threads.count; id++) {
		uint64_t ns = waited_ns(exporter, idle, id);
		if (ns > longest_ns) {
			longest = id;
			longest_ns = ns;
		}
	}
	idle_destroy(idle);
	return longest;
}

static void write_path(struct exporter *exporter)
{
	const struct trace *trace = exporter->trace;
	struct track_slice life = { 0 };
	uint32_t id = trace->command_thread;
	if (exporter->chooses_waits || !critical_path_bounds(trace, &life.start_ns, &life.end_ns)) {
		id = longest_waiter(exporter);
		if (!id)
			return;
		const struct span *span = trace->threads.items[id].spans.items;
		while (span_kind(trace, span)->state == SPAN_UNTRACED ||
		       span_kind(trace, span)->flags & SPAN_NOT_STARTED)
			span++;
		life.start_ns = span->start_ns;
		life.end_ns = trace->threads.items[id].end_ns;
	}
	if (!clip(&exporter->selection, &life))
		return;
	AUTO_FREE char *name = xasprintf("critical path of %s-%u", name_of(trace, id),
					 trace->threads.items[id].tid);
	use_track(exporter, (struct track){ PATH_ID, PATH_ID }, name, "critical path");
	critical_path_walk(trace, id, life.start_ns, life.end_ns, write_step, exporter);
}

/* Each is an event named "stack N" at the start, which a search for that name finds. */
static void write_stacks(struct exporter *exporter)
{
	for (uint32_t id = 1; id < interner_count(&exporter->stacks); id++) {
		struct track track = use_track(exporter, (struct track){ STACKS_ID, STACKS_ID },
					       "stacks", "stacks");
		AUTO_FREE char *title = xasprintf("stack %u", id);
		CLEANUP(buf_deinit) struct buf args = { 0 };
		json_string(&args, "frames", interned_string(&exporter->stacks, id));
		uint64_t ns = exporter->selection.from_ns + id - 1;
		write_slice(exporter,
			    (struct track_slice){ track, "stack", title, buf_string(&args), ns,
						  ns + 1, 0, false });
	}
}

size_t perfetto_write(FILE *out, const struct trace *trace, const struct chain_options *options,
		      bool compact)
{
	struct filter unclipped = *options->filter;
	unclipped.from_ns = 0;
	unclipped.has_to = false;
	struct exporter exporter = { .out = out,
				     .trace = trace,
				     .options = options,
				     .compact = compact,
				     .chooses_waits = filter_is_set(&unclipped) };
	selection_init(&exporter.selection, trace, options->filter);
	assign_tracks(&exporter);

	json_begin_object(&exporter.json, NULL);
	json_string(&exporter.json, "displayTimeUnit", "ms");
	json_begin_array(&exporter.json, "traceEvents");
	write_path(&exporter);
	size_t written = 0;
	for (uint32_t id = 1; id < trace->threads.count && !ferror(out); id++) {
		program_progress("exporting", (double)id / (double)trace->threads.count);
		written += write_thread(&exporter, id);
	}
	program_progress_end();
	write_stacks(&exporter);
	bool has_legs = options->view == VIEW_REQUEST;
	if (has_legs || trace->sockets.requests.count) {
		use_track(&exporter, (struct track){ REQUESTS_ID, REQUESTS_ID }, "requests",
			  "requests");
		size_t requests = perfetto_requests_write(out, &exporter.json, &exporter.selection,
							  REQUESTS_ID, has_legs);
		written = has_legs ? requests : written;
	}
	buf_add_char(&exporter.json, '\n');
	json_end_array(&exporter.json);
	json_end_object(&exporter.json);
	fprintf(out, "%s\n", buf_string(&exporter.json));

	selection_deinit(&exporter.selection);
	buf_deinit(&exporter.json);
	map_deinit(&exporter.named_tids);
	map_deinit(&exporter.named_pids);
	map_deinit(&exporter.leaders);
	interner_deinit(&exporter.stacks);
	vec_deinit(&exporter.tracks);
	vec_foreach (text, &exporter.texts)
		slice_text_deinit(text);
	vec_deinit(&exporter.texts);
	return written;
}
