/* A tag is what the page knows of a line besides its boxes and its times. Selections go by it. */
#pragma once

#include "base/buf.h"
#include "base/intern.h"

enum tag_flag {
	TAG_IDLE = 1,
	TAG_PREEMPTED = 2, /* its stack is only for the offcpu view */
};

struct tag {
	uint64_t cases; /* a bit for each case that its time is part of */
	uint32_t cause; /* an id of the explanation's, or 0 */
	uint32_t flags;
	uint64_t
		waker; /* with --tid, the box of the direct waker, which a fold may have replaced */
};

static inline uint32_t tags_add(struct interner *tags, struct tag tag)
{
	return intern(tags, &tag, sizeof(tag));
}

static inline struct tag tags_get(const struct interner *tags, uint32_t id)
{
	return id ? *(const struct tag *)interned_data(tags, id) : (struct tag){ 0 };
}
