/*
 * A witness is the whole chain at one moment. Times and shares come from all chains and are exact,
 * but they are kept only by the names of programs and threads. What would multiply them comes from
 * a few thousand witnesses, evenly spaced over the time that is explained: pids, titles and the
 * hops between.
 */
#pragma once

#include "explain/analysis/causes.h"

enum {
	WITNESS_COUNT = 4096,
	WITNESS_MAX_HOPS = 4,
};

struct witness {
	uint32_t wait; /* 1 plus the index of its wait, or 0 on a command's critical path */
	const struct cause *cause;
	uint32_t job; /* that of the cause's subject */
	/*
	 * The threads that waited, from the first on. Those that only queued ahead of one for the
	 * same lock are left out, and so are the kernel's. Of a longer chain these are the first
	 * and the last few.
	 */
	struct appearance hops[WITNESS_MAX_HOPS];
	uint32_t hop_count;
	bool has_more_hops;
	struct appearance subject; /* the thread that the cause is told about */
	uint32_t last_thread;      /* the same, or else the kernel's thread that worked for it */
};

typedef VEC(struct witness) witness_vec;

/* The way from the thread that waited to the subject of a cause, as most witnesses have it. */
struct way {
	struct party hops[WITNESS_MAX_HOPS];
	uint32_t hop_count;
	bool has_more_hops; /* after the first */
	struct party subject;
};
