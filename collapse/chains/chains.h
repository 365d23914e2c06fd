/* Divides time over wake chains. The result is folded lines as data; collapse/folded_writer.h
 * prints it.
 */
#pragma once

#include "trace/chain_end.h"
#include "trace/filter.h"

enum view {
	VIEW_CHAIN,
	VIEW_WAKE,
	VIEW_OFFCPU,
	VIEW_RUNQ,
	VIEW_CPU,
	VIEW_WALL,
	VIEW_COUNT,
};

const char *view_name(enum view view);
bool view_from_name(const char *name, enum view *view);

/* Values for chain_options.budget_bytes. */
#define CHAIN_BUDGET_DEFAULT ((uint64_t)64 << 20)
#define CHAIN_BUDGET_PICTURE ((uint64_t)4 << 20) /* for each graph of a page, and for an SVG */
#define CHAIN_BUDGET_NONE UINT64_MAX

/* The one frame in the stack of a hop that stands for the hops that the budget left out. */
#define FRAME_MORE_WAITS "[more waits]"

/* All zeroes is what `wakechain collapse` does unasked. */
struct chain_options {
	enum view view;
	uint32_t depth; /* 0: no limit */
	bool tid, keep_repeats, brief;
	uint64_t budget_bytes;       /* of folded text; 0 stands for CHAIN_BUDGET_DEFAULT */
	const struct filter *filter; /* or NULL */
	/* Keeps lines apart by the `object` and `holder` of their last link. */
	bool details;
	/*
	 * If set, it is asked about each span that would count, in no order and perhaps twice.
	 * 0 leaves the span out; any other number is the `group` of its lines. So one pass gives
	 * the chains of any number of chosen sets of waits.
	 */
	uint32_t (*group_of)(void *context, uint32_t thread, const struct span *span);
	void *context;
};

/* --view, --depth, --tid, --keep-repeats and --brief; its input is a struct chain_options. */
extern const struct argp chain_argp;

enum link_kind {
	LINK_HOP,           /* stack;--;wake_stack;waker, then ;--; and `next` unless that is 0 */
	LINK_INTERRUPT,     /* stack;--;wake_stack;[irq...] */
	LINK_RUNNABLE,      /* stack;[runnable] */
	LINK_NEVER_WOKEN,   /* stack;[never woken] */
	LINK_WAKER_UNKNOWN, /* stack;[waker unknown] */
	LINK_RUNNING,       /* stack;[running] */
	LINK_UNTRACED,      /* [untraced] */
	LINK_OFF_CPU,       /* stack alone: the offcpu view */
};

/* One activity of a chain. Chains share their far ends. */
struct link {
	enum link_kind kind;
	enum chain_end interrupt;   /* LINK_INTERRUPT */
	enum chain_end end;         /* CHAIN_END_NONE in a hop, and in the offcpu view */
	uint32_t stack, wake_stack; /* in the chains' own table, both root first */
	uint32_t waker;             /* LINK_HOP: see chains_name() */
	uint32_t next;              /* LINK_HOP: what the waker did; 0 where `depth` cut it */
	uint32_t object;            /* with `details`: the trace's object that it slept on */
	uint32_t holder; /* with `details`, LINK_RUNNABLE: the name of who had the CPU, or 0 */
};

struct line {
	uint32_t group;  /* 0 without group_of */
	uint32_t thread; /* see chains_name() */
	uint32_t link;
	uint64_t ns; /* never 0 */
};

struct chains {
	VEC(struct line) lines; /* distinct; in an order that only the input decides */
	VEC(struct link) links; /* by id, from 1; a link's `next` is below its own id */
	struct stacks stacks;   /* as printed, after --brief, -U and -K; sources are in the text */
	struct interner names;
	uint64_t total_ns;
	uint64_t shortened_ns; /* the part of that in lines with FRAME_MORE_WAITS */
};

/* A hop prints as stack;--;wake_stack;waker, and then ;--; and its `next` unless that is 0. */
static inline bool link_is_hop(const struct link *link)
{
	return link->kind == LINK_HOP;
}

/* The result does not refer to the trace's memory. */
struct chains *chains_build(const struct trace *trace, const struct chain_options *options);
/* Takes NULL too. */
void chains_destroy(struct chains *chains);

/* A thread's name as printed: merged, or with its id. */
static inline const char *chains_name(const struct chains *chains, uint32_t name)
{
	return interned_string(&chains->names, name);
}

/* The frame that ends a link's text, as "[runnable]" or "[irq:timer]"; NULL if it has none. */
const char *link_label(const struct link *link);

/* Says what share of the time is in shortened lines, or is NULL if none. The caller frees it. */
char *chains_budget_note(const struct chains *chains);

/* Says why there are no lines. The caller frees it. */
char *chains_why_empty(const struct trace *trace, const struct chain_options *options);
