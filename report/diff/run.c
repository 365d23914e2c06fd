#include "report/diff/run.h"

#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "explain/render/line.h"
#include "explain/rules/idle.h"
#include "report/views.h"

enum {
	KTHREAD_DEPTH = 4, /* frames from the root among which a kernel thread has "kthread" */
	TOTAL_BITS = 50, /* that the values of folded lines are scaled to, as causes are integers */
};

typedef VEC(const char *) text_vec;

int run_read(struct run *run, struct input *input, const struct load_options *options,
	     struct error *err)
{
	struct loaded loaded;
	int status = load_any_from(&loaded, input, options, err);
	run->name = loaded.name;
	run->trace = loaded.trace;
	run->lines = loaded.profile;
	run->note = loaded.note;
	return status;
}

int run_load(struct run *run, const char *path, const struct load_options *options,
	     struct error *err)
{
	struct input *input = input_open(path, err);
	if (!input)
		return -1;
	int status = run_read(run, input, options, err);
	input_close(input);
	return status;
}

/* Puts the frames of a line into `frames`. False if it is to be left out. */
static bool take_line(const struct profile *lines, struct profile_line line, bool keep_idle,
		      text_vec *frames)
{
	vec_resize(frames, line.count);
	for (size_t i = 0; i < line.count; i++)
		frames->items[i] = profile_frame(lines, line.frames[i]);
	return line.count && (keep_idle || !idle_has_line(frames->items, frames->count));
}

/* A thread that runs or waits for a CPU has no stack to tell, so other lines must. */
static void find_kernel_threads(const struct profile *lines, struct interner *names)
{
	text_vec frames = { 0 };
	for (uint32_t i = 0; i < profile_line_count(lines); i++) {
		if (!take_line(lines, profile_line(lines, i), true, &frames))
			continue;
		struct line_part part = line_first_part(frames.items, frames.count);
		do
			for (size_t j = 0; j < part.count && j < KTHREAD_DEPTH; j++)
				if (strcmp(part.frames[j], "kthread") == 0)
					intern_string(names, part.thread);
		while (line_next_part(&part, frames.items + frames.count));
	}
	vec_deinit(&frames);
}

static void add_line_cause(struct run *run, struct places *places,
			   const struct interner *kernel_threads, const text_vec *frames,
			   uint64_t amount)
{
	struct line_part part = line_first_part(frames->items, frames->count);
	struct activity activity = { 0 };
	uint32_t stack, id;
	bool in_kernel = false;
	do {
		stack = stack_from_text(&run->line_stacks, part.frames, part.count);
		const struct place *place = places_get(places, stack);
		bool was_in_kernel = in_kernel;
		in_kernel = *part.thread &&
			    intern_find(kernel_threads, part.thread, strlen(part.thread), &id);
		if (!in_kernel) {
			activity.client = NULL;
		} else if (!was_in_kernel) {
			activity.client = activity.thread;
			activity.client_place = activity.place;
		}
		activity.thread = part.thread;
		activity.place = *place;
		activity.ending = ending_of_label(part.label);
	} while (line_next_part(&part, frames->items + frames->count));
	causes_add(&run->line_causes, causes_find(&run->line_causes, &activity),
		   activity.ending == ENDING_RUNNABLE ? 0 : stack, amount);
}

static void explain_lines(struct run *run, bool keep_idle)
{
	int exponent;
	frexp(run->lines.total, &exponent);
	run->unit = ldexp(1, exponent - TOTAL_BITS);
	run->line_causes.stacks = &run->line_stacks;
	CLEANUP(places_deinit) struct places places = { .stacks = &run->line_stacks };
	CLEANUP(interner_deinit) struct interner kernel_threads = { 0 };
	find_kernel_threads(&run->lines, &kernel_threads);
	text_vec frames = { 0 };
	for (uint32_t i = 0; i < profile_line_count(&run->lines); i++) {
		struct profile_line line = profile_line(&run->lines, i);
		double amount = ldexp(line.value, TOTAL_BITS - exponent);
		if (amount >= 1 && amount <= ldexp(1, TOTAL_BITS) &&
		    take_line(&run->lines, line, keep_idle, &frames))
			add_line_cause(run, &places, &kernel_threads, &frames, (uint64_t)amount);
	}
	vec_deinit(&frames);
	causes_rank(&run->line_causes);
	run->causes = &run->line_causes;
}

void run_explain(struct run *run, const struct explain_options *options)
{
	if (run->trace) {
		explanation_destroy(run->explanation);
		run->explanation = explanation_create(run->trace, options);
		run->causes = &run->explanation->causes;
		run->unit = 1;
	} else if (!run->causes) {
		explain_lines(run, options->keep_idle);
	}
}

static uint32_t unless_idle(void *idle, uint32_t thread, const struct span *span)
{
	return !idle || !idle_has_span(idle, thread, span);
}

static void fold_trace(const struct trace *trace, struct chain_options options, bool keep_idle,
		       struct profile *profile)
{
	struct idle *idle = keep_idle ? NULL : idle_create(trace);
	options.group_of = unless_idle;
	options.context = idle;
	struct chains *chains = chains_build(trace, &options);
	views_add_chains(profile, chains, 1);
	vec_foreach (value, &profile->values)
		*value /= NS_PER_US;
	profile->total /= NS_PER_US;
	chains_destroy(chains);
	idle_destroy(idle);
}

void run_fold(const struct run *run, const struct chain_options *options, bool keep_idle,
	      struct profile *profile)
{
	if (run->trace) {
		fold_trace(run->trace, *options, keep_idle, profile);
		return;
	}
	/* With the same ids for its frames, a line can be added as it is. */
	for (uint32_t frame = 1; frame < interner_count(&run->lines.frames); frame++)
		intern_string(&profile->frames, profile_frame(&run->lines, frame));
	text_vec frames = { 0 };
	for (uint32_t i = 0; i < profile_line_count(&run->lines); i++) {
		struct profile_line line = profile_line(&run->lines, i);
		if (take_line(&run->lines, line, keep_idle, &frames))
			profile_add(profile, line.frames, line.count, line.value);
	}
	vec_deinit(&frames);
}

void run_deinit(struct run *run)
{
	free(run->name);
	free(run->note);
	explanation_destroy(run->explanation);
	trace_destroy(run->trace);
	profile_deinit(&run->lines);
	stacks_deinit(&run->line_stacks);
	causes_deinit(&run->line_causes);
}
