/* The options that choose which waits count. Chains still pass through any thread. */
#pragma once

#include <argp.h>

#include "trace/trace.h"

enum filter_frames {
	FILTER_ALL_FRAMES,
	FILTER_USER_FRAMES,
	FILTER_KERNEL_FRAMES,
};

/* All zeroes lets everything through. Strings are borrowed. */
struct filter {
	VEC(const char *) threads, matches;
	char states[16];
	uint64_t min_ns, max_ns;
	uint64_t from_ns, to_ns; /* since the start of the trace */
	/*
	 * It is the loader that applies this, and selections do not: see trace/requests/narrow.h.
	 */
	uint64_t slower_than_ns;
	bool has_min, has_max, has_from, has_to;
	enum filter_frames frames;
};

/*
 * --thread, --match, --state, --min, --max, --from, --to, --slower-than, -U and -K; its input is a
 * filter.
 */
extern const struct argp filter_argp;

void filter_deinit(struct filter *filter);
/* Whether it chooses among waits, and does not only clip time. */
bool filter_chooses_waits(const struct filter *filter);
/* Whether it can leave any time out. */
bool filter_is_set(const struct filter *filter);

/*
 * A filter that has been made ready for one trace. Both must outlive it. A NULL filter lets
 * everything through.
 */
struct selection {
	const struct trace *trace;
	const struct filter *filter;
	uint64_t from_ns, to_ns;        /* on the trace's clock, within the trace */
	bool *names, *stacks, *threads; /* by id: whether it passes; NULL if all do */
};

void selection_init(struct selection *selection, const struct trace *trace,
		    const struct filter *filter);
void selection_deinit(struct selection *selection);

/*
 * Whether a span counts, for as much of it as lies between from_ns and to_ns. It must be a
 * target's, be traced, and pass the filter. `wait_ns` is the length that --min and --max judge,
 * which is usually trace_wait_ns(). They do not apply to running time, and nor does --match here:
 * the caller checks each sample with selection_has_stack().
 */
bool selection_has_span(const struct selection *selection, uint32_t thread, const struct span *span,
			uint64_t wait_ns);

static inline bool selection_has_stack(const struct selection *selection, uint32_t stack)
{
	return !selection->stacks || selection->stacks[stack];
}
