/*
 * Picks out, as records come, the requests and waits that may be stalls. It cannot tell whether a
 * wait is idle or a request is a long poll: that takes names and a whole trace. So it only says
 * when such a check is worth its cost, and learns from each which kinds of wait are harmless.
 */
#pragma once

#include "base/map.h"
#include "collectors/watch/chunks.h"
#include "trace/stall.h"

struct suspect {
	struct stall stall;
	uint32_t id;       /* the thread's, or the socket's number */
	uint64_t kind;     /* of a wait: a hash of all that tells it from others */
	bool is_confirmed; /* a check has found it to be a stall, and still open */
};

/* Set `limits`; the rest starts as zeroes. */
struct suspects {
	struct stall_limits limits;
	VEC(struct suspect) all;
	size_t definition_bytes; /* that have come since this was last set to 0 */

	struct map threads, sockets; /* the targets, and the connections */
	struct map kinds;            /* of waits: whether a check has found one to be a stall */
	uint32_t renewals;
	size_t slow_requests; /* that are open now */
};

void suspects_take(struct suspects *suspects, const struct chunk *chunk);
/* Given all stalls of the window, keeps only the suspects that are open ones. */
void suspects_judge(struct suspects *suspects, const stall_vec *stalls);
void suspects_deinit(struct suspects *suspects);

static inline bool suspects_has_open_stall(const struct suspects *suspects)
{
	vec_foreach (suspect, &suspects->all)
		if (suspect->is_confirmed && suspect->stall.is_open)
			return true;
	return false;
}
