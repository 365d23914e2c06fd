#include "report/page_data/graphs.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/program.h"
#include "report/page_data/path_chains.h"
#include "report/views.h"

enum {
	MOST_BINS = 200,
	/* Beyond this many bin times, of about five bytes each, bins are made longer. */
	MOST_TIMES = 1000000,
	FEWEST_BINS = 8,
};

static const enum view views[GRAPH_COUNT] = { [GRAPH_CHAIN] = VIEW_CHAIN,
					      [GRAPH_RUNQ] = VIEW_RUNQ,
					      [GRAPH_CPU] = VIEW_CPU,
					      [GRAPH_REQUEST] = VIEW_REQUEST,
					      [GRAPH_PATH] = VIEW_WALL };

const char *graph_name(enum graph_kind kind)
{
	return kind == GRAPH_PATH ? "path" : view_name(views[kind]);
}

/* What the engine must keep apart, besides far ends, for lines to get their tags. */
struct group {
	uint64_t cases;
	const char *merged_name, *program; /* of the thread that the line starts with */
	uint64_t flags;
	uint32_t waker_name, waker_tid;
};

struct waiter {
	uint32_t name, job;
};

/* One graph's chains. Building them changes nothing outside this, so any thread can do it. */
struct graph_work {
	const struct graphs *graphs;
	enum graph_kind kind;
	bool brief;
	struct explanation *causes; /* only tells far ends apart */
	struct interner groups;
	VEC(struct waiter) waiters; /* by group: the first that it had */
	struct chains *chains;
};

static uint32_t add_group(struct graph_work *work, struct group group, struct waiter waiter)
{
	const struct trace *trace = work->causes->trace;
	group.merged_name = trace->names.items[waiter.name].merged;
	group.program = trace->processes.jobs.items[waiter.job].program;
	uint32_t id = intern(&work->groups, &group, sizeof(group));
	if (id >= work->waiters.count)
		*vec_slot(&work->waiters, id) = waiter;
	return id;
}

static uint32_t group_of(void *context, uint32_t id, const struct span *span)
{
	struct graph_work *work = context;
	const struct graphs *graphs = work->graphs;
	const struct trace *trace = work->causes->trace;
	const struct thread *thread = &trace->threads.items[id];
	const struct span_kind *kind = span_kind(trace, span);
	struct group group = { .cases = kind->state == SPAN_RUNNING
						? 0
						: cases_of_span(graphs->cases, id, span) };
	if (idle_has_span(graphs->explanation->idle, id, span))
		group.flags |= TAG_IDLE;
	if (work->kind == GRAPH_CHAIN && kind->state == SPAN_RUNNABLE &&
	    kind->flags & SPAN_PREEMPTED)
		group.flags |= TAG_PREEMPTED;
	if (graphs->options->chain.tid && span_has_waker(trace, span)) {
		group.waker_name = kind->waker_name;
		group.waker_tid = thread_tid_at(&trace->threads.items[span->other],
						span_end_ns(thread, span));
	}
	return add_group(
		work, group,
		(struct waiter){ kind->name, thread_job_at(trace, thread, span->start_ns) });
}

static uint32_t group_of_request(void *context, uint32_t request, uint32_t name, uint32_t job)
{
	struct graph_work *work = context;
	return add_group(work,
			 (struct group){ .cases = cases_of_request(work->graphs->cases, request) },
			 (struct waiter){ name, job });
}

static uint32_t cause_of(void *context, const struct far_end *end)
{
	return explanation_cause_of(((struct graph_work *)context)->causes, end)->id;
}

static void build_chains(struct graph_work *work)
{
	const struct explanation *explanation = work->graphs->explanation;
	work->causes = explanation_create_part(explanation, explanation->trace);
	struct chain_options options = picture_chain_options(work->graphs->options);
	options.view = views[work->kind];
	options.brief = work->brief;
	options.group_of = group_of;
	options.group_of_request = group_of_request;
	options.cause_of = cause_of;
	options.kernel_names = explanation->kernel_names;
	options.context = work;
	options.bins = work->graphs->bins;
	options.keeps_preempted_stacks = work->kind == GRAPH_CHAIN;
	work->chains = chains_build(explanation->trace, &options);
	explanation_destroy(work->causes);
}

/* The brief graphs and the full ones take about as long, so each kind has a thread. */
static void *build_all_of_one_detail(void *argument)
{
	struct graph_work *works = argument;
	for (enum graph_kind kind = 0; kind < GRAPH_PATH; kind++) {
		program_progress("drawing", (double)kind / GRAPH_PATH);
		if (works->graphs->has[kind])
			build_chains(&works[kind]);
	}
	return NULL;
}

static uint32_t tag_of(struct graphs *graphs, const struct graph_work *work,
		       const struct line *line)
{
	struct explanation *explanation = graphs->explanation;
	const struct group *group = interned_data(&work->groups, line->group);
	struct waiter waiter = work->waiters.items[line->group];
	struct far_end end = chains_far_end(work->chains, line, waiter.name, waiter.job,
					    explanation->kernel_names);
	struct tag tag = { group->cases, explanation_cause_of(explanation, &end)->id, group->flags,
			   0 };
	if (group->waker_name) {
		AUTO_FREE char *name =
			xasprintf("%s-%u", explanation->trace->names.items[group->waker_name].text,
				  group->waker_tid);
		tag.waker = boxes_add(&graphs->page->store.boxes, BOX_WAKER, name);
	}
	for (uint64_t left = tag.cases; left; left &= left - 1) {
		struct page_case *each = &graphs->cases->all.items[__builtin_ctzll(left)];
		if (each->band)
			map_slot(&each->named_causes, tag.cause)->pointer =
				explanation_cause_of(each->band->explanation, &end);
	}
	return tags_add(&graphs->page->tags, tag);
}

/* The group of a line of the critical path is its cause. */
static uint32_t *find_tags(struct graphs *graphs, const struct graph_work *work)
{
	uint32_t *tags = xcalloc(work->chains->lines.count + 1, sizeof(*tags));
	CLEANUP(map_deinit) struct map known = { 0 };
	for (size_t i = 0; i < work->chains->lines.count; i++) {
		const struct line *line = &work->chains->lines.items[i];
		struct map_entry *entry = map_slot(&known, map_pair(line->group, line->far_end));
		if (!entry->value && work->kind == GRAPH_PATH)
			entry->value =
				tags_add(&graphs->page->tags, (struct tag){ .cause = line->group });
		tags[i] = entry->value = entry->value ?: tag_of(graphs, work, line);
	}
	return tags;
}

static void finish_work(struct graphs *graphs, struct graph_work *work)
{
	const struct chains *chains = work->chains;
	AUTO_FREE uint32_t *tags = find_tags(graphs, work);
	line_set_add_chains(&graphs->sets[work->kind][work->brief], &graphs->page->store, chains,
			    tags, view_infos[views[work->kind]].stack_role, graphs->bins.count);
	struct picture_totals *totals = &graphs->totals[work->kind][work->brief];
	for (size_t i = 0; i < chains->lines.count; i++) {
		const struct line *line = &chains->lines.items[i];
		bool is_idle = tags_get(&graphs->page->tags, tags[i]).flags & TAG_IDLE;
		totals->ns[is_idle] += (double)line->ns;
		totals->shortened_ns[is_idle] +=
			chains_is_shortened(chains, line) ? (double)line->ns : 0;
	}
	chains_destroy(work->chains);
	interner_deinit(&work->groups);
	vec_deinit(&work->waiters);
}

/* Bins have a round length, and their borders are at round times since the start of the trace. */
static struct bins choose_bins(const struct selection *selection)
{
	static const uint64_t factors[] = { 1, 2, 5 };
	uint64_t ns = NS_PER_US, length_ns = selection->to_ns > selection->from_ns
						     ? selection->to_ns - selection->from_ns
						     : 0;
	for (uint64_t i = 1, power = ns; length_ns / ns > MOST_BINS; i++) {
		power *= i % ARRAY_SIZE(factors) ? 1 : 10;
		ns = power * factors[i % ARRAY_SIZE(factors)];
	}
	uint64_t early_ns = (selection->from_ns - selection->trace->start_ns) % ns;
	return (struct bins){ selection->from_ns - early_ns, ns,
			      (early_ns + (length_ns ?: 1) - 1) / ns + 1 };
}

static size_t count_times(const struct graphs *graphs, uint32_t factor)
{
	size_t count = 0;
	for (enum graph_kind kind = 0; kind < GRAPH_COUNT; kind++)
		for (int brief = 0; brief < 2; brief++)
			count += line_set_count_times(&graphs->sets[kind][brief], factor);
	return count;
}

static void fit_bins(struct graphs *graphs)
{
	static const uint32_t factors[] = { 1, 2, 4, 5, 10, 20, 25 };
	struct bins *bins = &graphs->bins;
	const uint32_t *factor = factors;
	while (factor + 1 < factors + ARRAY_SIZE(factors) &&
	       bins->count / factor[1] >= FEWEST_BINS && count_times(graphs, *factor) > MOST_TIMES)
		factor++;
	bins->ns *= *factor;
	bins->count = (bins->count - 1) / *factor + 1;
	for (enum graph_kind kind = 0; kind<GRAPH_COUNT && * factor> 1; kind++)
		for (int brief = 0; brief < 2; brief++)
			line_set_coarsen(&graphs->sets[kind][brief], *factor, bins->count);
}

void graphs_build(struct graphs *graphs)
{
	struct explanation *explanation = graphs->explanation;
	explanation_idle(explanation);
	graphs->bins = graphs->fine_bins = choose_bins(&explanation->selection);
	graphs->has[GRAPH_CHAIN] = graphs->has[GRAPH_RUNQ] = graphs->has[GRAPH_CPU] = true;
	graphs->has[GRAPH_REQUEST] = explanation->trace->sockets.requests.count ||
				     graphs->options->chain.view == VIEW_REQUEST;
	graphs->has[GRAPH_PATH] = explanation->of_command;

	struct graph_work works[2][GRAPH_COUNT];
	for (int brief = 0; brief < 2; brief++)
		for (enum graph_kind kind = 0; kind < GRAPH_COUNT; kind++)
			works[brief][kind] = (struct graph_work){ graphs, kind, .brief = brief };
	pthread_t helper;
	bool has_helper = !pthread_create(&helper, NULL, build_all_of_one_detail, works[false]);
	build_all_of_one_detail(works[true]);
	if (has_helper)
		pthread_join(helper, NULL);
	else
		build_all_of_one_detail(works[false]);
	program_progress_end();

	for (int brief = 2; brief--;) {
		struct chain_options options = graphs->options->chain;
		options.brief = brief;
		options.bins = graphs->bins;
		if (graphs->has[GRAPH_PATH])
			works[brief][GRAPH_PATH].chains = path_chains_build(explanation, &options);
		for (enum graph_kind kind = 0; kind < GRAPH_COUNT; kind++)
			if (graphs->has[kind])
				finish_work(graphs, &works[brief][kind]);
	}
	fit_bins(graphs);
	for (enum graph_kind kind = 0; kind < GRAPH_COUNT; kind++)
		if (graphs->has[kind])
			page_add_lines(graphs->page, graph_name(kind), &graphs->sets[kind][true],
				       &graphs->sets[kind][false]);
}

void graphs_deinit(struct graphs *graphs)
{
	for (enum graph_kind kind = 0; kind < GRAPH_COUNT; kind++)
		for (int brief = 0; brief < 2; brief++)
			line_set_deinit(&graphs->sets[kind][brief]);
}
