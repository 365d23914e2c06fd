/*
 * Decides which spans count, and what their lines begin with. A head is that beginning: a group and
 * the name of a thread. Heads have ids from 1.
 */
#pragma once

#include "collapse/chains/display.h"

struct line_head {
	uint32_t group, thread; /* as in struct line */
	uint32_t far_end;       /* only for chains that --depth cuts off from theirs */
};

struct line_heads {
	struct display *display;
	struct selection selection;
	VEC(struct line_head) by_id;
	struct map ids, ids_with_far_end;
	/*
	 * By the kind of a span: its head plus 1, or 0 if that is not known yet. This is empty if
	 * the options can tell two spans of one kind apart.
	 */
	VEC(uint32_t) by_kind;
	/* By the kind of a span: the head that one last had. This is empty with --tid. */
	VEC(uint32_t) last_by_kind;
};

/* The trace and the options are those of `display`, which must outlive the heads. */
void line_heads_init(struct line_heads *heads, struct display *display);
void line_heads_deinit(struct line_heads *heads);

uint32_t line_heads_with_far_end(struct line_heads *heads, uint32_t head, uint32_t far_end);

/* The slow path of line_heads_of_span(). */
uint32_t line_heads_find(struct line_heads *heads, uint32_t thread, const struct span *span);

/* The head of a span's lines, or 0 if the span does not count. */
static inline uint32_t line_heads_of_span(struct line_heads *heads, uint32_t thread,
					  const struct span *span)
{
	if (!heads->by_kind.count)
		return line_heads_find(heads, thread, span);
	uint32_t *known = &heads->by_kind.items[span->kind];
	if (!*known)
		*known = 1 + line_heads_find(heads, thread, span);
	return *known - 1;
}
