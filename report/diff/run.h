/* One of the two inputs of a diff: a capture, perf text or folded lines. */
#pragma once

#include "collapse/chains/chains.h"
#include "explain/analysis/explanation.h"
#include "sources/load.h"

/* All zeroes is an empty one. */
struct run {
	char *name;
	struct trace *trace; /* NULL for folded lines */
	struct profile lines;
	char *note;

	/* After run_explain(). */
	const struct causes *causes;
	double unit; /* of the causes' `ns`: 1 for a trace, else in the lines' own unit */
	struct explanation *explanation;
	struct stacks line_stacks;
	struct causes line_causes;
};

int run_load(struct run *run, const char *path, const struct load_options *options,
	     struct error *err);
/* The same for an input that is open, which it borrows. */
int run_read(struct run *run, struct input *input, const struct load_options *options,
	     struct error *err);
/* Finds the causes, anew if it is called again. */
void run_explain(struct run *run, const struct explain_options *options);
/* Fills an empty profile with the lines that count: a trace's in microseconds. */
void run_fold(const struct run *run, const struct chain_options *options, bool keep_idle,
	      struct profile *profile);
void run_deinit(struct run *run);

static inline bool run_is_command(const struct run *run)
{
	return run->explanation && run->explanation->of_command;
}

/* 0 if it is not known. */
static inline uint64_t run_length_ns(const struct run *run)
{
	return run->explanation ? run->explanation->to_ns - run->explanation->from_ns : 0;
}

static inline double run_total(const struct run *run)
{
	return (double)run->causes->total_ns * run->unit;
}
