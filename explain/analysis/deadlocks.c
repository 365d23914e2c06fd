#include "explain/analysis/deadlocks.h"

#include <sys/param.h>

#include "base/alloc.h"

/* A thread's deadlocked sleeps lie at the end of its timeline, but for its exit. */
static struct deadlocked find_member(const struct trace *trace, uint32_t id)
{
	const struct thread *thread = &trace->threads.items[id];
	struct deadlocked member = { .thread = id };
	vec_foreach (span, &thread->spans) {
		if (!(span_kind(trace, span)->flags & SPAN_DEADLOCKED))
			continue;
		member.time.start_ns = member.sleep ? member.time.start_ns : span->start_ns;
		member.time.end_ns = span_end_ns(thread, span);
		member.sleep = span;
	}
	struct appearance last = { id, member.sleep, member.time.start_ns, 1 };
	member.who = party_find(trace, &(appearance_vec){ &last, 1, 1 });
	return member;
}

static bool has_deadlocks(const struct trace *trace)
{
	vec_foreach (kind, &trace->kinds)
		if (kind->flags & SPAN_DEADLOCKED)
			return true;
	return false;
}

void deadlocks_find(deadlock_vec *deadlocks, const struct trace *trace)
{
	if (!has_deadlocks(trace))
		return;
	AUTO_FREE bool *seen = xcalloc(trace->threads.count, sizeof(bool));
	for (uint32_t first = 1; first < trace->threads.count; first++) {
		struct deadlock deadlock = { .end_ns = UINT64_MAX };
		for (uint32_t id = first; !seen[id];) {
			seen[id] = true;
			struct deadlocked member = find_member(trace, id);
			if (!member.sleep)
				break;
			vec_push(&deadlock.threads, member);
			deadlock.start_ns = MAX(deadlock.start_ns, member.time.start_ns);
			deadlock.end_ns = MIN(deadlock.end_ns, member.time.end_ns);
			id = member.sleep->other;
		}
		if (deadlock.threads.count)
			vec_push(deadlocks, deadlock);
	}
}

void deadlocks_deinit(deadlock_vec *deadlocks)
{
	vec_foreach (deadlock, deadlocks)
		vec_deinit(&deadlock->threads);
	vec_deinit(deadlocks);
}
