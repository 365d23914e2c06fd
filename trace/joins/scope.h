/* How much of a trace trace/joins/joins.h rewrites. */
#pragma once

enum join_scope {
	/* Only timed-out sleeps change. A wait that never ended keeps its last sleep as it is. */
	JOIN_RETRIES,
	JOIN_ALL,
};
