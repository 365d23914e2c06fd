/* One of the two runs that diff compares. It is a capture, perf text or folded lines. */
#pragma once

#include "explain/analysis/explanation.h"
#include "explain/rules/folded_parts.h"
#include "sources/load.h"

/* All zeroes is an empty one. Fill in `loaded` with load_any(). */
struct diff_input {
	struct loaded loaded;

	/* These are set by diff_input_explain(). */
	const struct causes *causes;
	double unit; /* what one `ns` of a cause stands for; it is 1 for a trace */
	struct explanation *explanation; /* NULL for folded lines */
	/* These two are only for folded lines. */
	struct folded_parts parts;
	struct causes line_causes;
};

/* Finds the causes, after which `run` must not be moved. A second call explains a trace anew. */
void diff_input_explain(struct diff_input *run, const struct explain_options *options);
void diff_input_deinit(struct diff_input *run);

static inline bool diff_input_is_command(const struct diff_input *run)
{
	return run->explanation && run->explanation->of_command;
}

/* Returns 0 for folded lines, which do not tell how long they were recorded for. */
static inline uint64_t diff_input_length_ns(const struct diff_input *run)
{
	return run->explanation ? explanation_length_ns(run->explanation) : 0;
}

static inline double diff_input_total(const struct diff_input *run)
{
	return (double)run->causes->total_ns * run->unit;
}
