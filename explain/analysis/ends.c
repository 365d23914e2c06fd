#include "explain/analysis/ends.h"

#include "base/alloc.h"
#include "collapse/chains/display.h"

/* Of a link: the far end of its chain. */
struct far_end {
	uint32_t last;     /* the link that is no hop */
	uint32_t thread;   /* whose that is, or 0 if it is the link itself */
	uint32_t handover; /* the last hop to a kernel thread with no user thread after it, or 0 */
	uint32_t client;   /* whose that is, or 0 if it is the link itself */
};

struct follower {
	struct explanation *explanation;
	struct chains *chains;
	VEC(uint32_t) stacks; /* by the chains' id: the trace's */
	VEC(bool) is_kernel;  /* by the chains' name */
	struct far_end *ends; /* by link */
	struct interner keys;
	VEC(struct cause *) causes; /* by key */
};

/* Chains have tables of their own. Showing all of the trace's as they do gives the way back. */
static void map_back(struct follower *follower, const struct chain_options *options)
{
	const struct trace *trace = follower->explanation->trace;
	CLEANUP(display_deinit)
	struct display display = { .trace = trace,
				   .options = options,
				   .stacks = &follower->chains->stacks,
				   .names = &follower->chains->names };
	for (uint32_t stack = stacks_count(&trace->stacks); stack--;)
		*vec_slot(&follower->stacks, display_stack(&display, stack)) = stack;
	for (uint32_t name = 1; name < trace->names.count; name++)
		*vec_slot(&follower->is_kernel, display_merged_name(&display, name)) |=
			follower->explanation->kernel_names[name];
	vec_resize(&follower->is_kernel, interner_count(&follower->chains->names));
}

static void find_far_ends(struct follower *follower)
{
	const struct chains *chains = follower->chains;
	const bool *is_kernel = follower->is_kernel.items;
	follower->ends = xcalloc(chains->links.count, sizeof(*follower->ends));
	for (uint32_t id = 1; id < chains->links.count; id++) {
		const struct link *link = &chains->links.items[id];
		struct far_end end = { .last = id };
		if (link->kind == LINK_HOP && link->next) {
			end = follower->ends[link->next];
			end.thread = end.thread ?: link->waker;
			if (is_kernel[end.thread] && !end.client && is_kernel[link->waker])
				end.handover = id;
			else if (is_kernel[end.thread] && !end.client)
				end.client = link->waker;
		}
		follower->ends[id] = end;
	}
}

static struct place place_of_link(struct follower *follower, uint32_t link)
{
	return *places_get(&follower->explanation->places,
			   follower->stacks.items[follower->chains->links.items[link].stack]);
}

static struct cause *cause_of(struct follower *follower, const struct line *line)
{
	const struct chains *chains = follower->chains;
	struct far_end end = follower->ends[line->link];
	end.thread = end.thread ?: line->thread;
	if (end.handover && !end.client)
		end.client = line->thread;
	if (follower->is_kernel.items[end.client])
		end.handover = end.client = 0;
	const struct link *last = &chains->links.items[end.last];
	bool asleep = last->kind != LINK_RUNNING && last->kind != LINK_RUNNABLE;
	uint32_t key[] = { last->kind,
			   last->interrupt,
			   asleep ? last->stack : 0,
			   end.thread,
			   chains->links.items[end.handover].stack,
			   end.client };
	struct cause **cause =
		vec_slot(&follower->causes, intern(&follower->keys, key, sizeof(key)));
	if (*cause)
		return *cause;

	struct activity activity = { .ending = ending_of_label(link_label(last)),
				     .thread = chains_name(chains, end.thread) };
	if (asleep)
		activity.place = place_of_link(follower, end.last);
	if (end.client) {
		activity.client = chains_name(chains, end.client);
		activity.client_place = place_of_link(follower, end.handover);
	}
	return *cause = causes_find(&follower->explanation->causes, &activity);
}

static void add_line(struct follower *follower, const struct line *line)
{
	struct explanation *explanation = follower->explanation;
	const struct chains *chains = follower->chains;
	const struct far_end *end = &follower->ends[line->link];
	const struct link *last = &chains->links.items[end->last];
	struct cause *cause = cause_of(follower, line);
	causes_add(&explanation->causes, cause, follower->stacks.items[last->stack], line->ns);
	shares_add(&cause->objects, explanation_object(explanation, last->object), line->ns);
	if (last->kind == LINK_RUNNABLE)
		shares_add(&cause->holders,
			   explanation_intern(explanation, chains_name(chains, last->holder)),
			   line->ns);

	struct wait *wait = &explanation->waits.items[line->group - 1];
	shares_add(&wait->ends, cause->id, line->ns);
	/* What a thread's own call spends in kernel threads is its own time. */
	if (end->thread && (end->client || !end->handover)) {
		cause->others_ns += line->ns;
		shares_add(&wait->handed_ends, cause->id, line->ns);
	}
}

void ends_follow(struct explanation *explanation,
		 uint32_t (*wait_of)(void *context, uint32_t thread, const struct span *span),
		 void *context)
{
	struct filter filter = *explanation->selection.filter;
	filter.frames = FILTER_ALL_FRAMES;
	struct chain_options options = {
		.filter = &filter, .details = true, .group_of = wait_of, .context = context
	};
	struct follower follower = { .explanation = explanation,
				     .chains = chains_build(explanation->trace, &options) };
	map_back(&follower, &options);
	find_far_ends(&follower);
	vec_foreach (line, &follower.chains->lines)
		add_line(&follower, line);

	chains_destroy(follower.chains);
	vec_deinit(&follower.stacks);
	vec_deinit(&follower.is_kernel);
	free(follower.ends);
	interner_deinit(&follower.keys);
	vec_deinit(&follower.causes);
}
