/*
 * The sweep relies on a waker being awake when it ends a sleep. A thread that explains a sleep
 * without having ended it need not be, so its own sleep is cut in two at that time, and so on up
 * its chain. Each piece then ends where the sleep below it does.
 */
#pragma once

#include "trace/joins/joiner.h"

/* Does that for the joiner's new links. */
void cuts_make(struct joiner *joiner);

struct cut {
	uint32_t thread;
	uint64_t time_ns;
};

typedef VEC(struct cut) cut_vec;

enum cut_scope {
	CUT_SLEEPS_WITH_WAKERS,
	CUT_ANY_SPAN, /* at the places that are asked for; further up, still only such sleeps */
};

void cuts_make_at(struct trace *trace, const cut_vec *places, enum cut_scope scope);
