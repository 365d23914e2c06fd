/*
 * A waterfall shows one path through time: what each thread did while a request, a wait or a
 * command depended on it. Each such thread has a row of slices.
 */
#pragma once

#include "explain/analysis/explanation.h"

/* What a thread did in a slice. The ids are those of the trace that the path is in. */
struct doing {
	uint32_t state; /* enum span_state */
	uint32_t end;   /* enum chain_end */
	uint32_t stack, object, waker_name, flags, limit;
};

struct waterfall_slice {
	uint64_t start_ns, end_ns;
	uint32_t row; /* the thread's, even in the row of other threads */
	struct doing doing;
	bool is_end;         /* the path ended in it */
	uint64_t longest_ns; /* if it stands for several, the length of the one that it tells of */
};

typedef VEC(struct waterfall_slice) waterfall_slice_vec;

struct waterfall_row {
	struct appearance first; /* in the explanation's trace */
	uint64_t ns, own_ns;     /* on the path, and at its end */
	uint32_t place;          /* from the top; threads with little time share the last */
	waterfall_slice_vec slices;
};

struct waterfall_wake {
	uint64_t time_ns, slept_ns;
	uint32_t from, to; /* rows */
};

struct waterfall {
	const struct trace *trace;
	struct interval time;
	VEC(struct waterfall_row) rows; /* in the order in which the path reaches them */
	uint32_t own_places;            /* how many rows have a place to themselves */
	waterfall_slice_vec others;     /* the slices of the rest, where the path ended in them */
	VEC(struct waterfall_wake) wakes;
	struct map rows_by_thread;
};

void waterfall_of_command(struct waterfall *waterfall, struct explanation *explanation);
void waterfall_of_request(struct waterfall *waterfall, const struct explanation *explanation,
			  const struct request *request);
void waterfall_of_wait(struct waterfall *waterfall, const struct explanation *explanation,
		       const struct longest_wait *wait);
void waterfall_deinit(struct waterfall *waterfall);
