#include "explain/render/filter_text.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

void filter_text_add_option(struct buf *out, const char *option, const char *value)
{
	if (!value)
		return;
	buf_printf(out, " %s ", option);
	text_add_shell(out, value);
}

void filter_text_add_names(struct buf *out, const struct filter *filter)
{
	vec_foreach (thread, &filter->threads)
		filter_text_add_option(out, "--thread", *thread);
	vec_foreach (match, &filter->matches)
		filter_text_add_option(out, "--match", *match);
}

static void add_length(struct buf *out, const char *option, uint64_t ns)
{
	bool in_seconds = ns >= NS_PER_S;
	buf_printf(out, " %s %.9g%s", option, (double)ns / (in_seconds ? NS_PER_S : NS_PER_MS),
		   in_seconds ? "s" : "ms");
}

void filter_text_add_bounds(struct buf *out, const struct filter *filter)
{
	filter_text_add_option(out, "--state", filter->states[0] ? filter->states : NULL);
	if (filter->has_min)
		add_length(out, "--min", filter->min_ns);
	if (filter->has_max)
		add_length(out, "--max", filter->max_ns);
	if (filter->slower_than_ns)
		add_length(out, "--slower-than", filter->slower_than_ns);
	if (filter->has_from)
		buf_printf(out, " --from %.9g", (double)filter->from_ns / NS_PER_S);
	if (filter->has_to)
		buf_printf(out, " --to %.9g", (double)filter->to_ns / NS_PER_S);
}

char *filter_text_of(const struct filter *filter)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	filter_text_add_names(&text, filter);
	filter_text_add_bounds(&text, filter);
	return xstrdup(buf_string(&text) + (text.size > 0));
}
