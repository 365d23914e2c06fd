/*
 * The rules of docs/folded-format.md, taken literally and slowly: what each thread does in each
 * tick, and one line of text for each. It shares nothing with the engine but the containers.
 */
#pragma once

#include "tests/unit/history.h"

enum deed_type {
	DEED_NONE, /* before the trace, or after the thread's end */
	DEED_UNTRACED,
	DEED_RUNNING,
	DEED_PREEMPTED,
	DEED_WOKEN,
	DEED_ASLEEP,
	DEED_NOT_STARTED,
};

struct deed {
	enum deed_type type;
	const char *name, *stack;
	char state;
	unsigned ticks, wait_ticks; /* of its span, and from switch-out to switch-in */
	const struct happening *wake;
	const char *waker_name;
	bool never_woken;
};

struct model {
	const struct history *history;
	unsigned first_tick, last_tick;
	struct deed *deeds[HISTORY_MAX_THREADS + 1]; /* by thread and tick */
};

void model_init(struct model *model, const struct history *history);
void model_deinit(struct model *model);

/*
 * As history_folded() with no budget. *longest is raised to the most hops that a chain had before
 * folding.
 */
char *model_folded(const struct model *model, const struct chain_options *options,
		   unsigned *longest);
/*
 * The same over the budget. The rules leave open which chains are shortened, so the caller says:
 * all that have two hops or more, but for those among the folded lines of `spared`.
 */
char *model_shortened(const struct model *model, const struct chain_options *options,
		      const char *spared);
