#include "sources/capture/symbolizer_pipe.h"

#include "base/alloc.h"
#include "base/later_note.h"
#include "base/program.h"
#include "sources/capture/replay.h"
#include "sources/converter.h"

struct conversion {
	const struct load_options *options;
	struct events *events;
};

static int read_named(void *context, struct input *named, struct error *err)
{
	const struct conversion *conversion = context;
	return capture_replay(named, conversion->options, conversion->events, err);
}

int symbolizer_pipe_read(struct input *input, const struct load_options *options,
			 struct events *events, struct error *err)
{
	AUTO_FREE char *program = program_sibling("symbolize", err);
	if (!program)
		return -1;
	const char *arguments[8] = { program, "-o", "-" };
	size_t count = 3;
	if (options->no_inline)
		arguments[count++] = "--no-inline";
	AUTO_CLOSE int notes = options->explains ? later_note_open() : -1;
	AUTO_FREE char *notes_option = xasprintf("--names-note-to=%d", notes);
	if (notes >= 0)
		arguments[count++] = notes_option;
	arguments[count++] = "--";
	struct conversion conversion = { options, events };
	int status =
		converter_run(&(struct converter){ "the symbolizer", "could not be given names",
						   arguments, count, "-", read_named, &conversion },
			      input, err);
	AUTO_FREE char *note = later_note_read(notes);
	if (note)
		events_note(events, "%s", note);
	return status;
}
