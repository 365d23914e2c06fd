/* Divides a command's wall time over the causes on its critical path. */
#pragma once

#include "explain/analysis/critical_path.h"
#include "explain/analysis/explanation.h"

/* Adds to the explanation's causes, for the time from its from_ns to its to_ns. */
void command_causes_find(struct explanation *explanation);

/* A part of a step of the critical path that has one cause. */
struct path_piece {
	const struct critical_step *step;
	size_t waiters_before; /* the step's waiters, without a kernel thread's client */
	struct appearance last;
	struct far_end end;
};

typedef void path_piece_visitor(void *context, const struct path_piece *piece);

/* Visits the pieces that the causes of a command's explanation divide, in time order. */
void command_causes_walk(struct explanation *explanation, path_piece_visitor *visit, void *context);
