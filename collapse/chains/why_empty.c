/* Finds out why a result has no lines, by trying the trace without filters and with each alone. */
#include "base/alloc.h"
#include "base/text.h"
#include "collapse/chains/chains.h"

static bool has_lines(const struct trace *trace, enum view view, const struct filter *filter)
{
	/* Only the total matters here, so choose options that give it without following wakers. */
	struct chain_options options = { .view = view, .filter = filter };
	if (view == VIEW_CHAIN || view == VIEW_WAKE)
		options.view = VIEW_OFFCPU;
	options.keep_repeats = true;
	options.depth = 1;
	struct chains *chains = chains_build(trace, &options);
	bool any = chains->lines.count;
	chains_destroy(chains);
	return any;
}

static char *blame_filter(const struct trace *trace, enum view view, const struct filter *all)
{
	const struct {
		struct filter alone;
		const char *complaint;
	} parts[] = {
		{ { .threads = { all->threads.items, all->threads.count, 0 } },
		  "no thread in this view has that whole name or id: see --thread" },
		{ { .matches = { all->matches.items, all->matches.count, 0 } },
		  "no stack in this view has a frame with that text: see --match" },
		{ { .min_ns = all->min_ns }, "no wait is as long as --min" },
		{ { .max_ns = all->max_ns, .has_max = all->has_max },
		  "no wait is as short as --max" },
	};
	uint64_t length_ns = trace->end_ns - trace->start_ns;
	if (all->from_ns >= length_ns)
		return xasprintf("--from counts from the start of the trace, which lasts only %s",
				 text_duration(length_ns).text);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (filter_is_set(&parts[i].alone) && !has_lines(trace, view, &parts[i].alone))
			return xstrdup(parts[i].complaint);

	struct filter states = { 0 };
	memcpy(states.states, all->states, sizeof(states.states));
	if (!has_lines(trace, view, &states))
		return xasprintf("nothing in this view began in state %s: see --state",
				 all->states);
	return xstrdup("nothing passes all of the filters together");
}

char *chains_why_empty(const struct trace *trace, const struct chain_options *options)
{
	enum view view = options->view;
	const struct sockets *sockets = &trace->sockets;
	uint64_t least_ns = options->filter ? options->filter->slower_than_ns : 0, longest_ns = 0;
	vec_foreach (request, &sockets->requests)
		longest_ns = request->ns > longest_ns ? request->ns : longest_ns;
	if ((view == VIEW_REQUEST || least_ns) && !longest_ns)
		return xasprintf(
			sockets->are_watched
				? "%s holds no requests: no target answered a client, but for streams and long polls"
				: "%s holds no sockets, and so no requests: `wakechain record` takes them, where `wakechain doctor` allows",
			trace->input_name);
	if (least_ns > longest_ns)
		return xasprintf("the longest request took %s: see --slower-than",
				 text_duration(longest_ns).text);
	if (has_lines(trace, view, NULL))
		return options->filter && filter_is_set(options->filter)
			       ? blame_filter(trace, view, options->filter)
			       : xstrdup("none of the waits was chosen");
	if (!trace->switches)
		return xasprintf("%s holds no scheduler switches", trace->input_name);
	const char *lacking = view == VIEW_CPU    ? "ran"
			      : view == VIEW_RUNQ ? "waited for a CPU"
			      : view == VIEW_WALL ? "was seen to run or wait"
						  : "waited";
	return xasprintf("no target thread %s in the %s that the trace covers", lacking,
			 text_duration(trace->end_ns - trace->start_ns).text);
}
