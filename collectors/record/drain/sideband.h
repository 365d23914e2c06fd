/*
 * The side-band is what the recorder learns from perf events and not from BPF: new executable
 * mappings, and execs. Each CPU has one perf event for that, and another whose clock runs the BPF
 * program that takes CPU samples.
 *
 * Perf events that are bound to a task or a cgroup would miss wakers outside the target, and a
 * setuid exec would detach them. So these see every process, and the caller drops what is not
 * traced.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "collectors/record/drain/mapping_report.h"

struct sideband;

enum sideband_kind {
	SIDEBAND_MAPPING,
	SIDEBAND_EXEC,
	SIDEBAND_LOST
};

struct sideband_event {
	enum sideband_kind kind;
	uint64_t time_ns;
	uint64_t lost;                 /* For SIDEBAND_LOST, this is how many the kernel dropped. */
	struct mapping_report mapping; /* For an exec, only the pid is set. */
};

/* Adds its descriptors to `epoll_fd`. With `sample_hz` 0 there is no sampling. */
struct sideband *sideband_create(uint32_t cpus, int epoll_fd, int sample_program_fd,
				 uint32_t sample_hz, struct error *err);
void sideband_destroy(struct sideband *sideband);

/* Takes in what the kernel has written so far. */
void sideband_collect(struct sideband *sideband);
/* Returns the time of the next event, or UINT64_MAX if there is none. */
uint64_t sideband_next_ns(const struct sideband *sideband);
/* Removes that event. It is valid until the next sideband_collect(). */
const struct sideband_event *sideband_take(struct sideband *sideband);

/* Opens events on CPUs that have come online. If it returns true, mappings may have been missed. */
bool sideband_follow_cpus(struct sideband *sideband);
