/*
 * Who waits for whom, at one moment that only moves backwards. docs/sweep.md has a worked example.
 *
 * Each thread is a node. Going back in time, a sleeping thread hangs under its waker from the wake
 * until the switch-out. A thread that has others under it keeps totals of what it does. When a
 * sleeper is taken off, its sleep is explained by what its waker's totals have gained since it was
 * hung. If the waker hangs too, the waker's own unfinished sleep explains the rest in the same way,
 * and so on up to a thread that does not hang.
 *
 * The nodes that this passes are the sleeper's way up. Long ways get shortcuts as they are walked,
 * so that a thread at the back of a queue costs no more than one at its front.
 */
#pragma once

#include "collapse/chains/chain_builder.h"
#include "collapse/chains/hop_prefix.h"
#include "trace/reverse_cursor.h"

/* Where the results go. Time for one line can arrive in any number of shares. */
struct share_sink {
	/*
	 * The ids in the shares are only valid during the call. --depth has been applied to them.
	 */
	void (*take)(void *context, uint32_t head, const share_vec *shares);
	void *context;
};

/* A sleeper's chains so far are `shares`, and those of the node `to` with `prefix` in front. */
struct shortcut {
	uint32_t to, prefix;
	const struct span *sleep; /* the one that `to` hung by when the shortcut was made */
	share_vec shares;
};

struct wait_node {
	struct reverse_cursor cursor; /* the thread's timeline has been read back to here */
	struct chain_totals totals;

	const struct span *sleep; /* the one that it hangs by; the rest is unused if this is NULL */
	uint64_t start_ns;        /* of that sleep */
	uint64_t mark;            /* in its waker's totals */
	uint32_t waker, hop;
	uint32_t facts; /* of that hop, if there is an end tracker */
	uint32_t head;  /* 0 if the sleep does not count, and only explains others */
	struct shortcut shortcut;
};

enum {
	WAIT_FOREST_SHARE_CACHE = 2048
};

struct wait_forest {
	struct chain_builder *builder;
	struct share_sink sink;
	struct hop_prefixes prefixes;
	struct wait_node *nodes; /* by thread */

	/* Room to work in. */
	VEC(struct wait_node *) way;
	share_vec shares;
	VEC(uint64_t) sums; /* by chain while shares are merged, and zeroes at other times */
	uint32_t share_cache[WAIT_FOREST_SHARE_CACHE]; /* indexes in `shares`, by run and chain */
};

void wait_forest_init(struct wait_forest *forest, struct chain_builder *builder,
		      struct share_sink sink);
void wait_forest_deinit(struct wait_forest *forest);

/*
 * Call these two for the end and for the start of every sleep that has a waker. The latest comes
 * first, and at equal times starts come before ends. The second gives the sleep's time to the sink.
 */
void wait_forest_reach_wake(struct wait_forest *forest, uint32_t thread, const struct span *sleep,
			    uint64_t time_ns);
void wait_forest_reach_switch_out(struct wait_forest *forest, uint32_t thread);

/* A measure of the memory that wait_forest_start_afresh() would free. */
size_t wait_forest_size(const struct wait_forest *forest);
/*
 * Gives the sink all time after `time_ns`, forgets every chain, and goes on as if the trace ended
 * there. All starts and ends at that time must have been reached, and none before it.
 */
void wait_forest_start_afresh(struct wait_forest *forest, uint64_t time_ns);
