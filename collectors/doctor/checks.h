/* What `wakechain doctor` tests, and which verb needs what. No test leaves anything changed. */
#pragma once

#include <stddef.h>

#include "collectors/common/loader.h"

enum check_id {
	CHECK_PRIVILEGES,
	CHECK_BTF,
	CHECK_PROC,
	CHECK_BPF_FEATURES,
	CHECK_PERF_EVENTS,
	CHECK_KERNEL_ADDRESSES,
	CHECK_CGROUP,
	CHECK_KERNEL_PROBES,
	CHECK_KPROBE_MULTI,
	CHECK_USER_PROBES,
	CHECK_IRQ_TRACEPOINTS,
	CHECK_PREEMPT_TRACEPOINTS,
	CHECK_LOCKDOWN,
	CHECK_SOCKETS,
	CHECK_COUNT
};

enum check_state {
	CHECK_PASSED,
	CHECK_FAILED,
	CHECK_UNTESTED /* it needs one that failed */
};

struct check {
	const char *id, *title;
	enum check_state state;
	struct error problem; /* what is wrong, and the fix */
};

void checks_run(struct check checks[CHECK_COUNT]);

/* One way to use one verb. Sets of checks are bit masks. */
struct use {
	const char *verb, *mode; /* `mode` may be NULL */
	unsigned needs, wants;   /* without what it wants, it works with a limit */
};

/* The uses of the verbs that trace; all other verbs need nothing. Ends in a NULL verb. */
extern const struct use tracing_uses[];
