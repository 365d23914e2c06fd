#include "sources/load.h"

#include "base/program.h"
#include "base/text.h"
#include "capture/reader.h"
#include "sources/capture/source.h"
#include "sources/capture/symbolizer_pipe.h"
#include "sources/perf/options.h"
#include "sources/perf/source.h"

enum {
	OPTION_NO_INLINE = 0x1200,
	OPTION_LINES,
};

static const struct argp_option argp_options[] = {
	{ NULL, 0, NULL, 0, "Reading the input:", 0 },
	{ "no-inline", OPTION_NO_INLINE, NULL, 0,
	  "Give inlined functions no frames, when naming a capture", 0 },
	{ "lines", OPTION_LINES, NULL, 0, "Add source lines to frames", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	(void)argument;
	struct load_options *options = state->input;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &options->threads;
	else if (key == OPTION_NO_INLINE)
		options->no_inline = true;
	else if (key == OPTION_LINES)
		options->lines = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_child children[] = { { .argp = &perf_threads_argp }, { 0 } };

const struct argp load_argp = { .options = argp_options,
				.parser = parse_option,
				.children = children };

static int read_named_capture(struct input *input, struct events *events,
			      const struct load_options *options, struct error *err)
{
	if (options->no_inline || options->lines)
		events_note(events,
			    "%s already has names, which stay: give --no-inline or --lines to "
			    "`wakechain symbolize`",
			    input_name(input));
	return capture_source_read(input, events, err);
}

/* A header that cannot be read is left to the reader, which says what is wrong with it. */
static bool needs_names(const char *head, size_t size)
{
	struct file_header header;
	return size >= CAPTURE_HEADER_SIZE && file_header_decode(head, &header) &&
	       header.version <= CAPTURE_FORMAT_VERSION && !header.named;
}

struct trace *trace_load_input(struct input *input, const struct load_options *options,
			       struct error *err)
{
	const char *head;
	ssize_t size = input_peek(input, CAPTURE_HEADER_SIZE, &head, err);
	if (size == 0)
		error_format(err, "%s is empty: expected a capture or the text of `perf script`",
			     input_name(input));
	if (size <= 0)
		return NULL;

	bool is_capture = capture_has_magic(head, size);
	struct events *events =
		events_create(is_capture ? EVENTS_CAPTURE : EVENTS_PERF_TEXT, input_name(input));
	int status;
	if (!is_capture)
		status = perf_source_read(
			input, events,
			(struct perf_source_options){ options->threads, options->lines }, err);
	else if (!needs_names(head, size))
		status = read_named_capture(input, events, options, err);
	else
		status = naming_read(input, events, options, err);
	program_progress_end();
	if (status == 0)
		return events_finish(events);
	events_destroy(events);
	return NULL;
}

struct trace *trace_load(const char *path, const struct load_options *options, struct error *err)
{
	struct input *input = input_open(path, err);
	struct trace *trace = input ? trace_load_input(input, options, err) : NULL;
	input_close(input);
	return trace;
}

void trace_print_notes(const struct trace *trace)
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
