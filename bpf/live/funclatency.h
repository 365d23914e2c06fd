/* What funclatency's BPF programs share with their loader. */
#pragma once

#include "bpf/types.h"

#define LATENCY_BUCKETS 64
#define LATENCY_MAX_HISTOGRAMS 32768

/* A probe's cookie is its function's index, with this bit if returns report no stack pointer. */
#define LATENCY_COOKIE_NO_SP (1ULL << 32)
/* Above that, the cookie of a site holds its roles. */
#define LATENCY_COOKIE_ROLE_SHIFT 33

/*
 * What a probe in a user function does to the call of that function which has this thread and stack
 * pointer. A site with several roles plays them in this order.
 */
enum site_role {
	SITE_START = 1,   /* Starts a call, unless the call has jumped here. */
	SITE_ARRIVE = 2,  /* Drops the call, which was abandoned, unless it has jumped here. */
	SITE_STAY = 4,    /* The conditional jump just before was not taken. */
	SITE_JUMP = 8,    /* The call may be about to jump to one of the first two. */
	SITE_RETURN = 16, /* Ends the call. */
};

struct latency_key {
	__u32 function;
	__u32 pid; /* 0 for kernel functions */
};

/* Only ever grows: the reader subtracts what it has shown, so no call falls between intervals. */
struct latency_histogram {
	__u64 total_ns;
	__u64 buckets[LATENCY_BUCKETS]; /* 0 to 1 units, 2 to 3, 4 to 7, ... */
};

/* What each CPU counts. */
struct latency_totals {
	struct latency_histogram histogram; /* unless they are kept by key */
	__u64 entries;
};
