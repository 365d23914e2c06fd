#include "collapse/chains/chains.h"

#include "collapse/chains/budget.h"
#include "collapse/chains/request_view.h"

static struct chains *build(const struct trace *trace, const struct chain_options *options)
{
	struct chain_builder builder;
	chain_builder_init(&builder, trace, options, NULL);
	struct line_table lines;
	line_table_init(&lines, &builder);

	if (!budget_try_whole_lines(&lines)) {
		line_table_clear(&lines);
		budget_add_shortened_lines(&lines);
	}

	line_table_finish(&lines);
	return chain_builder_finish(&builder);
}

struct chains *chains_build(const struct trace *trace, const struct chain_options *options)
{
	return options->view == VIEW_REQUEST ? request_view_build(trace, options, build)
					     : build(trace, options);
}
