/* perf's text, through both stackcollapse verbs and into the engine. The size chooses the flags. */
#include <stdio.h>

#include "base/alloc.h"
#include "collapse/stackcollapse/samples.h"
#include "collapse/stackcollapse/sleeps.h"
#include "sources/perf/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts unless the lines come out whole and in order. */
static void check_lines(struct totals *totals)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	size_t count = totals_write(totals, out, 1, 1);
	fclose(out);
	const char *previous = "";
	for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1, count--) {
		char *space = memrchr(line, ' ', end - line);
		if (!space)
			abort();
		*space = '\0';
		if (strcmp(previous, line) >= 0)
			abort();
		previous = line;
	}
	if (count)
		abort();
}

static void fold_samples(struct input *input, size_t flags)
{
	CLEANUP(samples_deinit)
	struct samples samples = { .options = { .tid = flags & 1,
						.kernel = flags & 2,
						.jit = flags & 2,
						.addrs = flags & 4,
						.srcline = flags & 8 },
				   .threads = 1 };
	struct error err;
	if (samples_read(&samples, input, &err) == 0) {
		samples_finish(&samples);
		check_lines(&samples.totals);
	}
}

static void fold_sleeps(struct input *input, size_t flags)
{
	struct sleeps *sleeps = sleeps_create(
		(struct sleep_options){ .record_tid = flags & 1, .recurse = flags & 2 }, 1);
	CLEANUP(totals_deinit) struct totals totals = { 0 };
	struct error err;
	if (sleeps_read(sleeps, input, &err) == 0 && sleeps_finish(sleeps, &totals, &err) == 0)
		check_lines(&totals);
	sleeps_destroy(sleeps);
}

static void replay(struct input *input, size_t flags)
{
	struct events *events = events_create(EVENTS_PERF_TEXT, "fuzz");
	struct error err;
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	AUTO_FREE char *note = NULL;
	if (perf_source.read_either(
		    input, &(struct load_options){ .lines = flags & 1, .threads = 1 },
		    (struct either){ events, &profile, &note }, &err) != READ_EVENTS)
		events_destroy(events);
	else
		trace_destroy(events_finish(events));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	void (*const readers[])(struct input *, size_t) = { fold_samples, fold_sleeps, replay };
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		struct error err;
		struct input *input = input_open_memory(data, size, "fuzz", &err);
		if (input)
			readers[i](input, size);
		input_close(input);
	}
	return 0;
}
