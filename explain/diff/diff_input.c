#include "explain/diff/diff_input.h"

#include "explain/analysis/explain_trace.h"
#include "explain/analysis/folded_causes.h"

void diff_input_explain(struct diff_input *run, const struct explain_options *options)
{
	if (run->loaded.trace) {
		explanation_destroy(run->explanation);
		run->explanation = explain_trace(run->loaded.trace, options);
		run->causes = &run->explanation->causes;
		run->unit = 1;
	} else if (!run->causes) {
		folded_parts_init(&run->parts, &run->loaded.profile);
		run->unit = folded_causes_find(&run->line_causes, &run->parts, options->keep_idle);
		run->causes = &run->line_causes;
	}
}

void diff_input_deinit(struct diff_input *run)
{
	explanation_destroy(run->explanation);
	causes_deinit(&run->line_causes);
	folded_parts_deinit(&run->parts);
	loaded_deinit(&run->loaded);
}
