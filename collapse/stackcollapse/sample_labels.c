#include "collapse/stackcollapse/sample_labels.h"

#include "base/names.h"
#include "collapse/stackcollapse/inliner.h"
#include "sources/perf/frame_origin.h"

static void add_id(struct buf *out, int32_t id)
{
	if (id >= 0)
		buf_add_decimal(out, id);
	else
		buf_add_string(out, id == PERF_NO_ID ? "?" : "-1");
}

void sample_labels_add_thread(struct buf *out, const struct perf_record *record,
			      const struct sample_options *options)
{
	name_add_thread(out, record->comm.start, slice_size(record->comm));
	if (options->pid || options->tid) {
		buf_add_char(out, '-');
		/* The script calls the idle task "swapper-?/0" even where perf printed 0/0. */
		add_id(out, record->tid ? record->pid : PERF_NO_ID);
	}
	if (options->tid) {
		buf_add_char(out, '/');
		add_id(out, record->tid);
	}
}

static void add_text(struct buf *out, struct slice text)
{
	name_add_text(out, text.start, slice_size(text));
}

static void add_unquoted(struct buf *out, struct slice text)
{
	for (const char *at = text.start; at < text.end; at++) {
		if (*at == '"' || *at == '\'') {
			add_text(out, (struct slice){ text.start, at });
			text.start = at + 1;
		}
	}
	add_text(out, text);
}

static void add_unknown(struct buf *out, const struct perf_frame *frame, bool with_address)
{
	buf_add_char(out, '[');
	add_unquoted(out, slice_empty(frame->module) ? slice_of("unknown")
						     : slice_basename(frame->module));
	if (with_address) {
		buf_add_string(out, " <");
		add_text(out, frame->address);
		buf_add_char(out, '>');
	}
	buf_add_char(out, ']');
}

static void add_function(struct buf *out, struct slice name, bool in_java)
{
	/* V8 names a regular expression's code after its text, which cannot be parsed as C++. */
	if (slice_starts(name, "RegExp:"))
		name.end = slice_find(name, "(") ?: name.end;
	name.end = name.start + name_without_parentheses(name.start, slice_size(name));
	if (in_java && slice_find(name, "/"))
		slice_take(&name, "L");
	add_unquoted(out, name);
}

/*
 * Adds a mark such as "_[j]" to the label that began at `start`, unless it has that mark already.
 */
static void add_mark(struct buf *out, size_t start, const char *mark)
{
	if (!slice_find((struct slice){ buf_string(out) + start, out->data + out->size }, mark))
		buf_add_string(out, mark);
}

/* Perf writes "file[address]" where it knows no line. The script drops the part in brackets. */
static void add_source(struct buf *out, struct slice source)
{
	size_t start = out->size;
	buf_add_char(out, ':');
	for (const char *open, *close;
	     (open = slice_find(source, "[")) &&
	     (close = slice_find((struct slice){ open, source.end }, "]"));) {
		add_text(out, (struct slice){ source.start, open });
		source.start = close + 1;
	}
	add_text(out, source);
	if (out->size == start + 1)
		out->size = start;
}

void sample_labels_add_frame(struct buf *out, const struct perf_frame *frame, bool in_java,
			     const struct sample_options *options)
{
	/* Old perf put process names in parentheses among the frames. */
	if (slice_starts(frame->symbol, "(") && !slice_find(frame->symbol, "::"))
		return;
	/*
	 * A JIT map joins inlined functions with arrows. Anywhere else, an arrow is part of a name.
	 */
	bool jitted = frame_origin_is_jit_map(frame);
	struct slice inlined = frame->symbol;
	const char *arrow = jitted ? slice_find(inlined, "->") : NULL;
	size_t start = out->size;
	if (slice_empty(frame->symbol))
		add_unknown(out, frame, options->addrs);
	else
		add_function(out, (struct slice){ inlined.start, arrow ?: inlined.end }, in_java);

	if (options->kernel &&
	    (slice_starts(frame->module, "[") || frame_origin_is_kernel_file(frame)))
		buf_add_string(out, "_[k]");
	else if (options->jit && frame_origin_is_jitted(frame))
		add_mark(out, start, "_[j]");
	if (options->srcline && !(slice_empty(frame->symbol) && slice_empty(frame->module)))
		add_source(out, frame->source);
	buf_add_char(out, ';');

	while (arrow && arrow + strlen("->") < inlined.end) {
		inlined.start = arrow + strlen("->");
		arrow = slice_find(inlined, "->");
		start = out->size;
		add_function(out, (struct slice){ inlined.start, arrow ?: inlined.end }, in_java);
		add_mark(out, start, "_[i]");
		buf_add_char(out, ';');
	}
}

bool sample_labels_can_expand(const struct perf_frame *frame)
{
	return !slice_empty(frame->module) && !slice_starts(frame->module, "[") &&
	       !frame_origin_is_jit_map(frame);
}

void sample_labels_add_expanded(struct buf *out, struct slice answer,
				const struct sample_options *options)
{
	struct slice function, place;
	while (inliner_take_outermost(&answer, &function, &place)) {
		add_text(out, function);
		if (options->context) {
			buf_add_char(out, ':');
			add_text(out, slice_basename(place));
		}
		buf_add_char(out, ';');
	}
}
