#include "collapse/counted_stacks.h"

#include <math.h>

#include "base/alloc.h"

static bool has_view(const struct profile *profile, enum view view)
{
	return view == VIEW_CHAIN || (view == VIEW_CPU && profile->measure == MEASURE_CPU) ||
	       (view == VIEW_OFFCPU && profile->measure == MEASURE_OFF_CPU);
}

int counted_check_options(const struct loaded *loaded, const struct chain_options *chain,
			  struct error *err)
{
	const struct filter *filter = chain->filter;
	const struct {
		bool given;
		const char *name;
	} options[] = {
		{ !has_view(&loaded->profile, chain->view), "--view" },
		{ chain->depth > 0, "--depth" },
		{ chain->budget_bytes > 0, "--budget" },
		{ chain->tid, "--tid" },
		{ chain->keep_repeats, "--keep-repeats" },
		{ filter->states[0] != '\0', "--state" },
		{ filter->min_ns > 0, "--min" },
		{ filter->has_max, "--max" },
		{ filter->has_from, "--from" },
		{ filter->has_to, "--to" },
		{ filter->slower_than_ns > 0, "--slower-than" },
		{ filter->frames == FILTER_USER_FRAMES, "-U" },
		{ filter->frames == FILTER_KERNEL_FRAMES, "-K" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].given)
			return error_set(
				err,
				"%s holds %s, and %s needs a capture or perf text with scheduler events",
				loaded->name, loaded->holds, options[i].name);
	return 0;
}

bool counted_line_passes(const struct profile *profile, struct profile_line line,
			 const struct filter *filter)
{
	bool thread = !filter->threads.count, match = !filter->matches.count;
	vec_foreach (name, &filter->threads)
		thread |= strcmp(*name, profile_frame(profile, line.frames[0])) == 0;
	for (size_t i = 0; i < line.count && !match; i++) {
		const char *frame = profile_frame(profile, line.frames[i]);
		if (strcmp(frame, "--") == 0)
			break;
		vec_foreach (text, &filter->matches)
			match |= strstr(frame, *text) != NULL;
	}
	return thread && match;
}

struct spelled_line {
	char *text;
	double value;
};

static int by_text(const void *left, const void *right)
{
	return strcmp(((const struct spelled_line *)left)->text,
		      ((const struct spelled_line *)right)->text);
}

size_t counted_write(FILE *out, const struct profile *profile, const struct filter *filter,
		     uint64_t unit_ns)
{
	VEC(struct spelled_line) lines = { 0 };
	CLEANUP(buf_deinit) struct buf text = { 0 };
	for (uint32_t i = 0; i < profile_line_count(profile); i++) {
		struct profile_line line = profile_line(profile, i);
		if (profile->unit_ns)
			line.value = floor(line.value * (double)profile->unit_ns / (double)unit_ns);
		if (line.value == 0 || !counted_line_passes(profile, line, filter))
			continue;
		text.size = 0;
		profile_add_line_text(&text, profile, line);
		vec_push(&lines, (struct spelled_line){ xstrdup(buf_string(&text)), line.value });
	}
	vec_sort(&lines, by_text);
	vec_foreach (line, &lines) {
		fprintf(out, "%s %.0f\n", line->text, line->value);
		free(line->text);
	}
	size_t count = lines.count;
	vec_deinit(&lines);
	return count;
}
