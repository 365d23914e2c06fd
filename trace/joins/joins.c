#include "trace/joins/joins.h"

#include "base/alloc.h"
#include "trace/joins/cuts.h"
#include "trace/joins/holders.h"
#include "trace/joins/kills.h"
#include "trace/joins/retries.h"
#include "trace/joins/stuck.h"

void joins_apply(struct trace *trace, enum join_scope scope)
{
	CLEANUP(joiner_deinit) struct joiner joiner;
	joiner_init(&joiner, trace, scope);
	kills_find(&joiner);
	CLEANUP(holders_deinit) struct holders holders = { .joiner = &joiner };
	holders_find_held_waits(&holders);
	retries_join(&joiner);
	if (scope == JOIN_ALL)
		stuck_find(&joiner);
	holders_link(&holders);
	cuts_make(&joiner);
}
