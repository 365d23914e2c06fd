/*
 * A flame graph is made of boxes. A box is a name and a role, which gives it its colour. The
 * painters turn chains, or a user's folded lines, into lines of boxes. The "--" frames of a folded
 * line only separate one role from the next, so they get no box.
 */
#pragma once

#include "base/buf.h"
#include "trace/chain_end.h"
#include "trace/profile.h"

enum box_role {
	BOX_PLAIN, /* a frame from another tool, of which nothing is known */
	BOX_THREAD,
	BOX_SLEEP, /* a frame of the stack that a thread slept in */
	BOX_WAKE,  /* a frame of the stack that woke it */
	BOX_WAKER,
	BOX_RUNNING, /* a frame of a CPU sample */
	BOX_QUEUED,  /* a frame of the stack at which a thread waited for a CPU */
	/* The next four are the families of chain ends. */
	BOX_CPU,
	BOX_RUNNABLE,
	BOX_INTERRUPT,
	BOX_UNKNOWN,
	BOX_MORE_WAITS, /* the hops that the budget left out */
	BOX_ROLE_COUNT,
};

struct box_role_info {
	const char *name;   /* its class in the style sheets */
	const char *legend; /* NULL if the entry of a similar colour explains it */
	bool ends_chain;
};

extern const struct box_role_info box_role_infos[BOX_ROLE_COUNT];

enum box_role box_role_of_end(enum chain_end end);

/* Box ids count from 1. All zeroes is an empty table. */
struct boxes {
	struct interner keys;
	VEC(uint8_t) roles; /* by box */
	struct buf scratch;
};

uint32_t boxes_add(struct boxes *boxes, enum box_role role, const char *name);
/* Adds the box of a chain's end, which must have a label. */
uint32_t boxes_add_end(struct boxes *boxes, enum chain_end end);
void boxes_deinit(struct boxes *boxes);

/* Ids are below this. */
static inline uint32_t boxes_count(const struct boxes *boxes)
{
	return interner_count(&boxes->keys);
}

struct box {
	enum box_role role;
	const char *gloss; /* the words that go before the name, as "disk" before "[irq:block]" */
	const char *name;
};

struct box boxes_get(const struct boxes *boxes, uint32_t id);

static inline enum box_role boxes_role(const struct boxes *boxes, uint32_t id)
{
	return boxes->roles.items[id];
}

/*
 * The lines of one view at one level of detail. In these profiles, the ids that make up a line are
 * those of boxes and not of frames. All zeroes is an empty one.
 */
struct box_lines {
	struct profile busy, idle;
};

void box_lines_deinit(struct box_lines *lines);

/* Idle lines are drawn if the user asks for them, or if there are no others. */
static inline bool box_lines_show_idle(bool keep_idle, double busy_total)
{
	return keep_idle || busy_total == 0;
}

/* Adds to each role's total the values of the lines that have a box of that role. */
void boxes_sum_roles(const struct boxes *boxes, const struct profile *lines,
		     double totals[BOX_ROLE_COUNT]);
