/*
 * The perf events that the recorder keeps on each CPU: one that reports new executable mappings and
 * execs, and one that drives the sampling program. Events bound to a task or a cgroup would miss
 * outside wakers and be detached by a setuid exec, so these see every process, and the caller
 * drops what is not traced.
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
	uint64_t lost;
	struct mapping_report mapping; /* for an exec, only its pid */
};

/* Adds its descriptors to `epoll_fd`. With `sample_hz` 0 there is no sampling. */
struct sideband *sideband_create(uint32_t cpus, int epoll_fd, int sample_program_fd,
				 uint32_t sample_hz, struct error *err);
void sideband_destroy(struct sideband *sideband);

/* Takes in what the kernel has written so far. */
void sideband_collect(struct sideband *sideband);
/* When the next event happened, or UINT64_MAX. */
uint64_t sideband_next_ns(const struct sideband *sideband);
/* Removes that event. It is valid until the next sideband_collect(). */
const struct sideband_event *sideband_take(struct sideband *sideband);

/* Covers CPUs that have come online. Returns whether there were any: mappings were then missed. */
bool sideband_follow_cpus(struct sideband *sideband);
