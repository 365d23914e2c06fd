#include "sources/capture/source.h"

#include "capture/reader.h"
#include "sources/capture/replay.h"
#include "sources/capture/symbolizer_pipe.h"

static int recognize(struct input *input, struct error *err)
{
	const char *head;
	ssize_t size = input_peek(input, CAPTURE_HEADER_SIZE, &head, err);
	return size < 0 ? -1 : capture_has_magic(head, size);
}

/* A header that cannot be read is left to the reader, which says what is wrong with it. */
static bool needs_names(const char *head, size_t size)
{
	struct file_header header;
	return size >= CAPTURE_HEADER_SIZE && file_header_decode(head, &header) &&
	       header.version <= CAPTURE_FORMAT_VERSION && !header.named;
}

static int read_events(struct input *input, const struct load_options *options,
		       struct events *events, struct error *err)
{
	const char *head;
	ssize_t size = input_peek(input, CAPTURE_HEADER_SIZE, &head, err);
	if (size < 0)
		return -1;
	if (needs_names(head, size))
		return symbolizer_pipe_read(input, options, events, err);
	if (options->no_inline)
		events_note(
			events,
			"%s already has names, which stay: give --no-inline to `wakechain symbolize`",
			input_name(input));
	return capture_replay(input, options, events, err);
}

const struct source capture_source = {
	.holds = "a capture",
	.recognize = recognize,
	.origin = EVENTS_CAPTURE,
	.read_events = read_events,
};
