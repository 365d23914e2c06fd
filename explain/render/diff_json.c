#include "explain/render/diff_json.h"

#include <math.h>

#include "base/alloc.h"
#include "base/json_writer.h"
#include "explain/render/diff_latencies.h"
#include "explain/render/diff_text.h"
#include "explain/render/json_stack.h"
#include "explain/render/phrases.h"

enum {
	JSON_VERSION = 1
};

static void write_run(struct buf *out, const char *key, const struct diff_input *run)
{
	json_begin_object(out, key);
	json_string(out, "input", run->loaded.name);
	json_double(out, "total", diff_input_total(run));
	if (run->loaded.trace) {
		json_uint(out, "duration_ns", diff_input_length_ns(run));
		json_uint(out, "lost_events", run->loaded.trace->lost_events);
	}
	json_end_object(out);
}

static void write_change(struct buf *out, const struct changes *changes,
			 const struct change *change)
{
	const struct cause *cause = change->cause;
	const struct explanation *explanation = change->run->explanation;
	double before = changes->after->loaded.trace ? round(change->before) : change->before;
	CLEANUP(buf_deinit) struct buf text = { 0 };
	phrase_add_cause(&text, change->run->causes, cause);
	json_begin_object(out, NULL);
	json_string(out, "kind", chain_ends[cause->end].kind);
	json_string(out, "reason", reasons[cause->reason].name);
	json_string(out, "program", cause->program);
	json_string(out, "thread", cause->thread);
	json_stack(out, "stack", change->run->causes->stacks, shares_top_known(&cause->stacks).id,
		   explanation ? explanation->selection.filter->frames : FILTER_ALL_FRAMES,
		   explanation && explanation->options.lines);
	json_string(out, "source", cause->path.source);
	json_string(out, "text", buf_string(&text));
	json_double(out, "before", before);
	json_double(out, "after", change->after);
	json_double(out, "change", change->after - before);
	json_bool(out, "noise", changes_is_noise(changes, change));
	json_end_object(out);
}

void diff_json_add(struct buf *out, const struct changes *changes)
{
	CLEANUP(buf_deinit) struct buf json = { 0 }, summary = { 0 };
	diff_text_add_summary(&summary, changes);
	json_begin_object(&json, NULL);
	json_uint(&json, "version", JSON_VERSION);
	json_string(&json, "summary", buf_string(&summary));
	json_string(&json, "scale", scale_names[changes->scale]);
	json_double(&json, "factor", changes->factor);
	json_string(&json, "unit", changes->after->loaded.trace ? "ns" : NULL);
	if (changes->limit_percent >= 0)
		json_bool(&json, "failed", changes_fail(changes));
	write_run(&json, "before", changes->before);
	write_run(&json, "after", changes->after);
	json_begin_array(&json, "causes");
	vec_foreach (change, &changes->ranked)
		write_change(&json, changes, change);
	json_end_array(&json);
	diff_latencies_add_json(&json, changes);
	json_end_object(&json);
	buf_printf(out, "%s\n", buf_string(&json));
}
