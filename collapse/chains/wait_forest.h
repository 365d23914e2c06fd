/*
 * Who waits for whom, at one moment that only moves backwards.
 *
 * Going back in time, a thread hangs under its waker from its wake until its switch-out. A thread
 * with others under it tallies what it does. When a sleeper is taken off, its chains are its
 * waker's tally since it was hung, and, if the waker hangs too, the waker's chains so far. Long
 * ways up are shortened as they are walked, so that a queue costs no more than a pair.
 */
#pragma once

#include "collapse/chains/chain_builder.h"
#include "collapse/chains/chain_totals.h"
#include "collapse/chains/hop_prefix.h"
#include "trace/reverse_cursor.h"

/* A sleeper's chains so far are `shares`, plus those of `to` behind `prefix`. */
struct shortcut {
	uint32_t to, prefix;
	const struct span *sleep; /* that `to` hangs by */
	share_vec shares;
};

struct node {
	const struct span *sleep; /* that it hangs by, or NULL */
	uint64_t start_ns;        /* of that sleep */
	uint64_t mark;            /* in its waker's tally */
	uint32_t waker, hop, head;
	struct reverse_cursor reader;
	struct tally tally;
	struct shortcut shortcut;
};

struct forest {
	struct ledger *ledger;
	struct prefixes prefixes;
	struct node *nodes; /* by thread */
	VEC(struct node *) way;
	share_vec shares;
	VEC(uint64_t) sums; /* by chain, while merging shares; else zeroes */
};

void forest_init(struct forest *forest, struct ledger *ledger);
void forest_deinit(struct forest *forest);

/*
 * Call these for the end and the start of every sleep that has a waker, latest first, and at equal
 * times starts first. The second adds the sleep's lines to the ledger.
 */
void forest_reach_wake(struct forest *forest, uint32_t thread, const struct span *sleep,
		       uint64_t time_ns);
void forest_reach_switch_out(struct forest *forest, uint32_t thread);
