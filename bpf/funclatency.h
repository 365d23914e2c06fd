/* What funclatency's BPF programs share with their loader. */
#pragma once

#include "bpf/types.h"

#define LATENCY_BUCKETS 64
#define LATENCY_MAX_HISTOGRAMS 32768

/* A probe's cookie is its function's index, with this bit if returns report no stack pointer. */
#define LATENCY_COOKIE_NO_SP (1ULL << 32)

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
