/*
 * Folded lines as data: what the chain engine gives, and what the folded writer, the pictures and
 * the exports take. Nothing in it refers to the memory of the trace that it came from.
 */
#pragma once

#include "collapse/chains/bins.h"
#include "collapse/chains/far_end.h"
#include "trace/stacks.h"

/* The one frame in the stack of a hop that stands for the hops that the budget left out. */
#define FRAME_MORE_WAITS "[more waits]"

/*
 * One activity of a chain, with the way to the rest. Chains share their far ends. A link prints in
 * one of these ways:
 *
 *     a hop             stack;--;wake_stack;waker    and then ;--; and `next`, unless that is 0
 *     an interrupt      stack;--;wake_stack;LABEL
 *     any other end     stack;LABEL
 *     the offcpu view   stack
 */
struct link {
	uint32_t is_hop;            /* 0 or 1; it is this wide so that the struct has no padding */
	enum chain_end end;         /* CHAIN_END_NONE in a hop, and in the offcpu view */
	uint32_t stack, wake_stack; /* in the chains' own table, both root first */
	uint32_t waker;             /* of a hop: see chains_name() */
	uint32_t next;              /* of a hop: what the waker did; 0 where --depth cut it off */
};

struct line {
	uint32_t group;  /* 0 without chain_options.group_of */
	uint32_t thread; /* see chains_name() */
	uint32_t link;
	uint32_t far_end; /* 0 without chain_options.cause_of */
	uint64_t ns;      /* never 0 */
};

struct chains {
	VEC(struct line) lines; /* distinct, in an order that only the input decides */
	VEC(struct link) links; /* by id, from 1; a link's `next` is below its own id */
	struct stacks stacks;   /* as printed, after --brief, -U and -K; sources are in the text */
	struct interner names;
	/*
	 * Each stands for all that have its cause, and has no time and no waiter: see
	 * chains_far_end().
	 */
	far_end_vec far_ends;
	bin_time_vec bin_times; /* with chain_options.bins; `line` is an index into `lines` */
	uint64_t total_ns;
	uint64_t shortened_ns; /* the part of that in lines with FRAME_MORE_WAITS */
};

/* Takes NULL too. */
void chains_destroy(struct chains *chains);

static inline bool link_is_hop(const struct link *link)
{
	return link->is_hop;
}

/* A thread's name as printed: merged, or with its id. */
static inline const char *chains_name(const struct chains *chains, uint32_t name)
{
	return interned_string(&chains->names, name);
}

/* Whether it has FRAME_MORE_WAITS. */
bool chains_is_shortened(const struct chains *chains, const struct line *line);

/* The far end of a line, with what only its caller knows: the trace's name and job of the waiter.
 */
struct far_end chains_far_end(const struct chains *chains, const struct line *line, uint32_t name,
			      uint32_t job, const bool *kernel_names);

/* Says what share of the time is in shortened lines, or is NULL if none is. The caller frees it. */
char *chains_budget_note(const struct chains *chains);
