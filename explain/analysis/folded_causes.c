#include "explain/analysis/folded_causes.h"

#include <math.h>

#include "base/alloc.h"
#include "explain/rules/idle_line.h"
#include "trace/stack_test.h"

enum {
	KTHREAD_DEPTH = 4, /* a kernel thread has "kthread" among so many frames from its root */
	TOTAL_BITS = 50,   /* the values are scaled so that their total has this many bits */
};

/* A thread that runs or waits for a CPU may have no stack, so all lines are searched beforehand. */
static void find_kernel_threads(const struct folded_parts *parts, struct interner *names)
{
	const struct profile *profile = parts->profile;
	uint32_t kthread;
	if (!intern_find(&profile->frames, "kthread", strlen("kthread"), &kthread))
		return;
	for (uint32_t i = 0; i < profile_line_count(profile); i++) {
		struct profile_line line = profile_line(profile, i);
		struct folded_part part = folded_parts_first(parts, line);
		do
			for (size_t j = 0; j < part.count && j < KTHREAD_DEPTH; j++)
				if (part.frames[j] == kthread)
					intern_string(names, part.thread);
		while (folded_parts_next(parts, line, &part));
	}
}

static void add_line(struct causes *causes, struct folded_parts *parts,
		     const struct interner *kernel_threads, struct profile_line line,
		     uint64_t amount)
{
	struct folded_part part = folded_parts_first(parts, line);
	struct activity activity = { 0 };
	/* The thread of the part before this one, if it can be the client of a kernel thread. */
	const char *user_thread = NULL;
	uint32_t stack, id;
	do {
		bool in_kernel = intern_find(kernel_threads, part.thread, strlen(part.thread), &id);
		if (user_thread || !in_kernel) {
			activity.client = in_kernel ? user_thread : NULL;
			activity.client_site = activity.site;
		}
		user_thread = in_kernel ? NULL : part.thread;
		/* Among the hops that were left out, any other thread may have been the client. */
		if (folded_part_is_gap(parts, &part))
			activity.client = user_thread = NULL;
		stack = folded_parts_stack(parts, &part);
		activity.thread = part.thread;
		activity.site = *wait_sites_get(&parts->sites, stack);
		activity.end = part.end;
	} while (folded_parts_next(parts, line, &part));
	if (!activity.client)
		activity.client_site = (struct wait_site){ 0 };
	if (activity.end == CHAIN_END_RUNNING)
		activity.site.reason = reason_of_stack(&parts->stacks, stack, false);
	else if (activity.end == CHAIN_END_RUNNABLE)
		activity.site.reason = stack_has_frame(&parts->stacks, stack, FRAME_THROTTLED)
					       ? REASON_CPU_THROTTLED
					       : REASON_NONE;
	causes_add(causes, causes_find(causes, &activity), stack, amount);
}

double folded_causes_find(struct causes *causes, struct folded_parts *parts, bool keep_idle)
{
	const struct profile *profile = parts->profile;
	int exponent;
	frexp(profile->total, &exponent);
	causes->stacks = &parts->stacks;
	CLEANUP(interner_deinit) struct interner kernel_threads = { 0 };
	find_kernel_threads(parts, &kernel_threads);
	for (uint32_t i = 0; i < profile_line_count(profile); i++) {
		struct profile_line line = profile_line(profile, i);
		double amount = ldexp(line.value, TOTAL_BITS - exponent);
		if (amount >= 1 && amount <= ldexp(1, TOTAL_BITS) &&
		    (keep_idle || !idle_has_line(parts, line)))
			add_line(causes, parts, &kernel_threads, line, (uint64_t)amount);
	}
	causes_rank(causes);
	return ldexp(1, exponent - TOTAL_BITS);
}
