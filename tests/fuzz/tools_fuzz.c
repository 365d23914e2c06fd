/* The text of ftrace, bpftrace and bcc: each reader gets every input, whether it knows it or not.
 */
#include "base/alloc.h"
#include "explain/render/counted_answer.h"
#include "sources/bcc/source.h"
#include "sources/bpftrace/source.h"
#include "sources/ftrace/source.h"
#include "sources/refusals.h"

static void explain_stacks(const struct source *source, struct input *input)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	AUTO_FREE char *note = NULL;
	struct error err;
	if (source->read_stacks(input, NULL, &profile, &note, &err))
		return;
	CLEANUP(counted_places_deinit) struct counted_places places;
	counted_places_init(&places, &profile,
			    &(struct explain_options){ .filter = &(struct filter){ 0 } });
	if (places.total + places.idle < 0.999 * profile.total)
		abort();
	CLEANUP(buf_deinit) struct buf out = { 0 };
	counted_answer_add_text(&out, &places, source->holds, false);
	counted_answer_add_json(&out, &places, source->holds);
}

static void replay(const struct source *source, struct input *input)
{
	struct events *events = events_create(source->origin, "fuzz");
	struct error err;
	events_divide_cpu_waits(events);
	if (source->read_events(input, &(struct load_options){ 0 }, events, &err))
		events_destroy(events);
	else
		trace_destroy(events_finish(events));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct source *const sources[] = { &ftrace_source, &bpftrace_source, &bcc_source };
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		struct error err;
		struct input *input = input_open_memory(data, size, "fuzz", &err);
		if (input && !refusals_check(input, &err) &&
		    sources[i]->recognize(input, &err) >= 0)
			(sources[i]->read_events ? replay : explain_stacks)(sources[i], input);
		input_close(input);
	}
	return 0;
}
