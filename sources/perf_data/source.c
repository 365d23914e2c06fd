#include "sources/perf_data/source.h"

#include <errno.h>

#include "base/slice.h"
#include "sources/converter.h"
#include "sources/perf/source.h"

struct conversion {
	const struct load_options *options;
	struct either either;
	bool has_started;
};

static int recognize(struct input *input, struct error *err)
{
	const char *data;
	ssize_t size = input_peek(input, strlen("PERFILE2"), &data, err);
	struct slice head = slice_over(data, size < 0 ? 0 : size);
	return size < 0 ? -1 : slice_starts(head, "PERFILE2") || slice_starts(head, "2ELIFREP");
}

static int read_text(void *context, struct input *text, struct error *err)
{
	struct conversion *conversion = context;
	conversion->has_started = true;
	return perf_source.read_either(text, conversion->options, conversion->either, err);
}

/* Fields are only added to perf's own choice, since it refuses those that were not recorded. */
static int read_either(struct input *input, const struct load_options *options,
		       struct either either, struct error *err)
{
	const char *arguments[] = { "perf",
				    "script",
				    "-i",
				    NULL,
				    "--header",
				    "--ns",
				    "--show-lost-events",
				    "--show-switch-events",
				    "-F",
				    options->lines ? "+pid,+ip,+sym,+dso,+srcline"
						   : "+pid,+ip,+sym,+dso",
				    options->no_inline ? "--no-inline" : NULL,
				    NULL };
	struct conversion conversion = { options, either, false };
	int status = converter_run(&(struct converter){ "perf", "`perf script` could not read it",
							arguments, 3, "/proc/self/fd/0", read_text,
							&conversion },
				   input, err);
	if (status < 0 && !conversion.has_started && errno == ENOENT)
		return error_set(
			err,
			"%s is perf's binary format, and perf is not installed. Install it (Debian: linux-perf; "
			"Ubuntu: linux-tools-generic), or bring the text from the machine that recorded it:\n"
			"  perf script --show-lost-events --show-switch-events > perf.txt",
			input_name(input));
	return status;
}

const struct source perf_data_source = {
	.holds = "perf's samples",
	.recognize = recognize,
	.origin = EVENTS_PERF_TEXT,
	.read_either = read_either,
};
