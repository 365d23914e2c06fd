#include "collapse/chains/chain_lines.h"

#include "base/alloc.h"

void chains_destroy(struct chains *chains)
{
	if (!chains)
		return;
	vec_deinit(&chains->lines);
	vec_deinit(&chains->links);
	vec_deinit(&chains->far_ends);
	vec_deinit(&chains->bin_times);
	stacks_deinit(&chains->stacks);
	interner_deinit(&chains->names);
	free(chains);
}

bool chains_is_shortened(const struct chains *chains, const struct line *line)
{
	const struct link *second = &chains->links.items[chains->links.items[line->link].next];
	struct stack stack = stacks_get(&chains->stacks, second->stack);
	struct frame frame = stacks_frame(&chains->stacks, stack.count ? stack.frames[0] : 0);
	return frame.flags & FRAME_MARKER && strcmp(frame.text, FRAME_MORE_WAITS) == 0;
}

struct far_end chains_far_end(const struct chains *chains, const struct line *line, uint32_t name,
			      uint32_t job, const bool *kernel_names)
{
	struct far_end end = chains->far_ends.items[line->far_end];
	end.waiter = name;
	if (!end.has_waker) {
		end.thread = name;
		end.job = job;
	} else if (end.client_is_waiter && kernel_names[name]) {
		end.client_stack = 0;
	} else if (end.client_is_waiter) {
		end.client = name;
		end.client_job = job;
	}
	return end;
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
