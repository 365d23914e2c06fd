#include "report/page_data/trace_page.h"

#include "base/alloc.h"
#include "base/json_writer.h"
#include "explain/analysis/explain_trace.h"
#include "explain/render/explanation_text.h"
#include "explain/render/sentences.h"
#include "report/page_data/findings_json.h"
#include "report/views.h"

/* The lines that each view is made of. The page cuts those of two views short. */
static const struct {
	enum graph_kind first;
	bool adds_cpu;
} sources[VIEW_COUNT] = {
	[VIEW_CHAIN] = { GRAPH_CHAIN, false },     [VIEW_WAKE] = { GRAPH_CHAIN, false },
	[VIEW_OFFCPU] = { GRAPH_CHAIN, false },    [VIEW_RUNQ] = { GRAPH_RUNQ, false },
	[VIEW_CPU] = { GRAPH_CPU, false },         [VIEW_WALL] = { GRAPH_CHAIN, true },
	[VIEW_REQUEST] = { GRAPH_REQUEST, false },
};

static void add_view(struct page *page, enum view view)
{
	const struct view_info *info = &view_infos[view];
	page_add_view(page, &(struct page_view){
				    view_name(view),
				    info->label,
				    info->about,
				    info->counts,
				    { graph_name(sources[view].first),
				      sources[view].adds_cpu ? graph_name(GRAPH_CPU) : NULL } });
}

static void add_views(struct page *page, const struct graphs *graphs)
{
	const char *path = graph_name(GRAPH_PATH);
	if (graphs->has[GRAPH_PATH])
		page_add_view(
			page,
			&(struct page_view){
				path,
				"Critical path",
				"Width is the command's own time. Read down: the command, where it waited, for whom, and so on to the one thing that its end was waiting for.",
				"of the command's life, which counts each moment once",
				{ path, NULL } });
	if (graphs->has[GRAPH_REQUEST])
		add_view(page, VIEW_REQUEST);
	for (enum view view = 0; view < VIEW_REQUEST; view++)
		add_view(page, view);
}

/* Unless the user names one, it is the view whose time the answer divides. */
static const char *start_view(const struct explanation *explanation,
			      const struct chain_options *options)
{
	if (options->has_view)
		return view_name(options->view);
	if (explanation->of_command)
		return graph_name(GRAPH_PATH);
	if (explanation->requests.told)
		return view_name(VIEW_REQUEST);
	return view_name(explanation->answer.kind == ANSWER_BUSY ? VIEW_CPU : VIEW_CHAIN);
}

static struct picture_totals totals_of(const struct graphs *graphs,
				       const struct chain_options *options)
{
	struct picture_totals totals = graphs->totals[sources[options->view].first][options->brief];
	if (sources[options->view].adds_cpu)
		totals.ns[false] += graphs->totals[GRAPH_CPU][options->brief].ns[false];
	if (!chain_options_follow_wakers(options))
		totals.shortened_ns[false] = totals.shortened_ns[true] = 0;
	return totals;
}

static void add_explanation(struct buf *out, const struct explanation *explanation)
{
	CLEANUP(buf_deinit) struct buf summary = { 0 }, text = { 0 };
	sentences_add_answer(&summary, explanation);
	json_string(out, "summary", buf_string(&summary));
	explanation_text_add(&text, explanation, false);
	json_string(out, "explanation_text", buf_string(&text));
}

struct picture_totals trace_page_add(struct buf *out, const struct trace *trace,
				     const struct picture_options *options,
				     struct page_heading heading)
{
	CLEANUP(page_deinit) struct page page = { 0 };
	struct explanation *explanation = explain_trace(trace, &options->explain);
	add_explanation(&page.members, explanation);
	heading.start_view = start_view(explanation, &options->chain);

	CLEANUP(cases_deinit) struct cases cases;
	cases_init(&cases, explanation);
	CLEANUP(graphs_deinit)
	struct graphs graphs = { &page, explanation, &cases, .options = options };
	graphs_build(&graphs);
	add_views(&page, &graphs);
	findings_json_add(&page.members, &graphs);
	explanation_destroy(explanation);
	page_add_html(out, &page, &heading);
	return totals_of(&graphs, &options->chain);
}
