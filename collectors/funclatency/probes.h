/* Puts the probes on each function, with the best kind that the kernel has. */
#pragma once

#include "collectors/funclatency/functions.h"
#include "collectors/funclatency/probe_kinds.h"
#include "collectors/funclatency/return_policy.h"

struct probe_request {
	struct loader *loader;
	struct stop *stop;
	const struct functions *functions;
	/* Loaded programs to copy; [0] is for the entry and [1] for the return. */
	const struct bpf_program *by_registers[2], *by_frame[2];
	const struct bpf_program *by_session, *by_site;
	const struct return_policy *policy; /* for user functions */
	bool only_kprobes;
};

/* All zeroes is an empty one. */
struct probes {
	VEC(int) fds;
	VEC(int) fentry_programs;          /* among `fds` */
	size_t counts[PROBE_KINDS], total; /* functions */
	size_t by_exits;                   /* among the total */
};

/* Passes over functions that the kernel refuses, and fails if that is all of them. */
int probes_attach(struct probes *probes, const struct probe_request *request, struct error *err);
/* How often, in any thread, fentry passed over a call as its program was already running there. */
uint64_t probes_skipped_entries(const struct probes *probes);
void probes_detach(struct probes *probes);
