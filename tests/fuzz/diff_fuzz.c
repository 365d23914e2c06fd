/* Folded lines or perf text, explained and set against themselves. */
#include "base/alloc.h"
#include "explain/render/diff_json.h"
#include "explain/render/diff_text.h"
#include "explain/render/explanation_json.h"
#include "explain/render/explanation_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err;
	struct input *input = input_open_memory(data, size, "fuzz", &err);
	CLEANUP(diff_input_deinit) struct diff_input run = { 0 };
	/* A capture without names would start the symbolizer. */
	bool failed =
		!input || memchr(data, 0, size) ||
		load_any_from(&run.loaded, input, &(struct load_options){ .threads = 1 }, &err);
	input_close(input);
	if (failed)
		return 0;

	CLEANUP(buf_deinit) struct buf out = { 0 };
	if (run.loaded.trace && run.loaded.trace->threads.count > 1)
		run.loaded.trace->command_thread = size % 2;
	diff_input_explain(&run, &(struct explain_options){ 0 });
	if (run.explanation) {
		explanation_text_add(&out, run.explanation, false);
		explanation_json_add(&out, run.explanation);
	}
	CLEANUP(changes_deinit)
	struct changes changes = { .before = &run, .after = &run, .scale = SCALE_TOTAL };
	changes_find(&changes);
	vec_foreach (change, &changes.ranked)
		if (change->before != change->after)
			abort();
	diff_text_add(&out, &changes, false);
	diff_json_add(&out, &changes);
	return 0;
}
