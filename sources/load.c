#include "sources/load.h"

#include "base/alloc.h"
#include "base/program.h"
#include "base/text.h"
#include "sources/bcc/source.h"
#include "sources/bpftrace/source.h"
#include "sources/capture/source.h"
#include "sources/folded/source.h"
#include "sources/ftrace/source.h"
#include "sources/perf/source.h"
#include "sources/perf_data/source.h"
#include "sources/refusals.h"
#include "trace/joins/joins.h"
#include "trace/requests/narrow.h"
#include "trace/requests/requests.h"

/*
 * The first source that recognizes an input reads it. Perf's text has too many forms to be told
 * from its start, so it comes last and takes anything. Its reader says what is wrong with other
 * input.
 */
static const struct source *const sources[] = {
	&capture_source, &perf_data_source, &bpftrace_source, &bcc_source,
	&ftrace_source,  &folded_source,    &perf_source,
};

/* Sets *passed_folded if the input looks like folded lines, and those are not taken. */
static const struct source *find_source(struct input *input, bool takes_folded, bool *passed_folded,
					struct error *err)
{
	const char *head;
	ssize_t size = input_peek(input, 1, &head, err);
	if (size == 0)
		error_format(err, "%s is empty: expected a capture or the text of `perf script`",
			     input_name(input));
	if (size <= 0 || refusals_check(input, err))
		return NULL;
	size_t last = ARRAY_SIZE(sources) - 1;
	for (size_t i = 0; i < last; i++) {
		int recognized = sources[i]->recognize(input, err);
		*passed_folded = recognized > 0 && sources[i] == &folded_source && !takes_folded;
		if (recognized && !*passed_folded)
			return recognized > 0 ? sources[i] : NULL;
	}
	return sources[last];
}

static struct trace *finish_trace(struct events *events, const struct load_options *options)
{
	struct trace *trace = events_finish(events);
	if (options->explains || options->joins_retries)
		joins_apply(trace, options->explains ? JOIN_ALL : JOIN_RETRIES);
	requests_find(trace);
	if (options->slower_than_ns)
		narrow_to_requests(trace, options->slower_than_ns);
	return trace;
}

static int load(struct loaded *loaded, struct input *input, const struct load_options *options,
		bool needs_events, struct error *err)
{
	*loaded = (struct loaded){ .name = xstrdup(input_name(input)) };
	bool passed_folded = false;
	const struct source *source =
		find_source(input, !needs_events && !options->no_folded_lines, &passed_folded, err);
	if (!source)
		return -1;
	loaded->holds = source->holds;
	if (source->read_stacks && needs_events)
		return error_set(err, "%s holds %s, and no scheduler events", loaded->name,
				 loaded->holds);
	if (source->read_stacks)
		return source->read_stacks(input, options, &loaded->profile, &loaded->note, err);

	struct events *events = events_create(source->origin, loaded->name);
	if (options->explains)
		events_divide_cpu_waits(events);
	struct either either = { events, needs_events ? NULL : &loaded->profile, &loaded->note };
	int status = source->read_events ? source->read_events(input, options, events, err)
					 : source->read_either(input, options, either, err);
	program_progress_end();
	if (status == READ_EVENTS)
		loaded->trace = finish_trace(events, options);
	else
		events_destroy(events);
	if (status < 0 && passed_folded) {
		struct error first = *err;
		error_format(
			err,
			"%s\n  If these are folded lines, `wakechain report` draws them and `wakechain diff` compares them.",
			first.message);
	}
	return status < 0 ? -1 : 0;
}

struct trace *load_trace_from(struct input *input, const struct load_options *options,
			      struct error *err)
{
	CLEANUP(loaded_deinit) struct loaded loaded;
	load(&loaded, input, options, true, err);
	struct trace *trace = loaded.trace;
	loaded.trace = NULL;
	return trace;
}

struct trace *load_trace(const char *path, const struct load_options *options, struct error *err)
{
	struct input *input = input_open(path, err);
	struct trace *trace = input ? load_trace_from(input, options, err) : NULL;
	input_close(input);
	return trace;
}

int load_any_from(struct loaded *loaded, struct input *input, const struct load_options *options,
		  struct error *err)
{
	return load(loaded, input, options, false, err);
}

int load_any(struct loaded *loaded, const char *path, const struct load_options *options,
	     struct error *err)
{
	*loaded = (struct loaded){ 0 };
	struct input *input = input_open(path, err);
	int status = input ? load_any_from(loaded, input, options, err) : -1;
	input_close(input);
	return status;
}

void loaded_deinit(struct loaded *loaded)
{
	free(loaded->name);
	trace_destroy(loaded->trace);
	profile_deinit(&loaded->profile);
	free(loaded->note);
	*loaded = (struct loaded){ 0 };
}

void load_print_notes(const struct trace *trace)
{
	vec_foreach (note, &trace->notes)
		program_note("%s", *note);
	/* For perf text, a note has said so along with the remedy. */
	if (trace->lost_events && trace->from_capture)
		program_note("warning: %s event%s lost while recording",
			     text_count(trace->lost_events).text,
			     trace->lost_events == 1 ? " was" : "s were");
	if (trace->lost_stacks)
		program_note("warning: %s stack%s given up while recording, to keep events",
			     text_count(trace->lost_stacks).text,
			     trace->lost_stacks == 1 ? " was" : "s were");
	if (trace->untraced_ns)
		program_note("%s of the threads' time is untraced, and in no line",
			     text_duration(trace->untraced_ns).text);
}
