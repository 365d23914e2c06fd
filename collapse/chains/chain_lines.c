#include "collapse/chains/chain_lines.h"

#include "base/alloc.h"

void chains_destroy(struct chains *chains)
{
	if (!chains)
		return;
	vec_deinit(&chains->lines);
	vec_deinit(&chains->links);
	stacks_deinit(&chains->stacks);
	interner_deinit(&chains->names);
	free(chains);
}

char *chains_budget_note(const struct chains *chains)
{
	if (!chains->shortened_ns)
		return NULL;
	/* Rounding down keeps "100%" for when it is true. */
	unsigned permille = (unsigned __int128)chains->shortened_ns * 1000 / chains->total_ns;
	return xasprintf(
		"%s%g%% of the time is in chains whose middle is left out as " FRAME_MORE_WAITS
		", to save space; totals by own stack, direct waker and root cause are "
		"exact (see --budget)",
		permille ? "" : "under ", (permille ?: 1) / 10.0);
}
