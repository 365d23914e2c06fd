/* Folded lines or perf text, explained and set against themselves. */
#include "base/alloc.h"
#include "report/diff/changes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err;
	struct input *input = input_open_memory(data, size, "fuzz", &err);
	CLEANUP(run_deinit) struct run run = { 0 };
	/* A capture without names would start the symbolizer. */
	bool failed = !input || memchr(data, 0, size) ||
		      run_read(&run, input, &(struct load_options){ .threads = 1 }, &err);
	input_close(input);
	if (failed)
		return 0;

	CLEANUP(buf_deinit) struct buf out = { 0 };
	if (run.trace && run.trace->threads.count > 1)
		run.trace->command_thread = size % 2;
	run_explain(&run, &(struct explain_options){ 0 });
	if (run.explanation) {
		explanation_add_text(&out, run.explanation, false);
		explanation_add_json(&out, run.explanation);
	}
	CLEANUP(changes_deinit) struct changes changes = { &run, &run, SCALE_TOTAL, 0, { 0 } };
	changes_find(&changes);
	vec_foreach (change, &changes.ranked)
		if (change->before != change->after)
			abort();
	changes_add_text(&out, &changes, false);
	changes_add_json(&out, &changes);
	return 0;
}
