/*
 * Turns the frames of a folded line into the boxes of a flame graph. A box is a name and the role
 * that gives it its colour; the "--" frames, which only separate roles, get none.
 */
#pragma once

#include "base/buf.h"
#include "trace/profile.h"

/* The lines of one view at one level of detail. All zeroes is none. */
struct picture_lines {
	struct profile busy, idle;
};

static inline void picture_lines_deinit(struct picture_lines *lines)
{
	profile_deinit(&lines->busy);
	profile_deinit(&lines->idle);
}

static inline bool picture_lines_any(const struct picture_lines *lines)
{
	return lines->busy.total + lines->idle.total > 0;
}

enum role {
	ROLE_PLAIN, /* a frame from another tool, of which nothing is known */
	ROLE_THREAD,
	ROLE_SLEEP,
	ROLE_WAKE,
	ROLE_WAKER,
	ROLE_RUNNING,
	ROLE_QUEUED,
	/* The rest end a chain. */
	ROLE_CPU,
	ROLE_RUNNABLE,
	ROLE_INTERRUPT,
	ROLE_UNKNOWN,
	ROLE_COUNT,
};

struct role_info {
	const char *name;   /* its class in colours.css */
	const char *legend; /* NULL if a neighbour's entry explains it */
};

extern const struct role_info role_infos[ROLE_COUNT];

struct painted_frame {
	uint32_t boxes[ROLE_COUNT];
	uint8_t meaning; /* 0 until it has been looked up */
};

/* All zeroes is a new painter. Box ids count from 1, and hold across profiles. */
struct painter {
	struct interner boxes;
	VEC(uint32_t) line; /* the result of painter_paint() */
	const struct profile *profile;
	enum role stack_role;
	VEC(struct painted_frame) frames;
};

/* ROLE_SLEEP if the lines have the frames that mark wake chains, else ROLE_PLAIN. */
enum role painter_guess_stack_role(const struct profile *profile);

/* `stack_role` is for stacks that their line says no more about. */
void painter_start(struct painter *painter, const struct profile *profile, enum role stack_role);
void painter_paint(struct painter *painter, struct profile_line line);
void painter_deinit(struct painter *painter);

static inline enum role box_role(const struct painter *painter, uint32_t box)
{
	return (enum role)interned_string(&painter->boxes, box)[0];
}

static inline const char *box_name(const struct painter *painter, uint32_t box)
{
	return interned_string(&painter->boxes, box) + 1;
}

/* The words that go before the name, as "disk" before "[irq:block]"; or "". */
const char *box_gloss(const struct painter *painter, uint32_t box);
