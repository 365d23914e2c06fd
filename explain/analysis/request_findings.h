/* What an explanation has found about requests. explain/analysis/request_causes.h fills it in. */
#pragma once

#include "base/map.h"
#include "trace/requests/lanes.h"

enum {
	MOST_STALLS = 5
};

/* A band is a set of one service's requests that are explained together. */
enum band_kind {
	BAND_ALL,     /* that were answered */
	BAND_TYPICAL, /* the middle half of those */
	BAND_SLOW,    /* the longest tenth, as far as they took three times the median */
	BAND_OPEN,    /* unanswered at the end, and for longer than answers take */
	BAND_STALLS,  /* the longest, each with those that the same thing held up meanwhile */
	BAND_COUNT = BAND_STALLS + MOST_STALLS,
};

struct band {
	uint64_t count, ns;
	uint64_t phase_ns[PHASE_COUNT];
	const struct request *longest;
	uint64_t start_ns; /* of the first of them */
	/* Of a stall: the connection that its thread was serving meanwhile, or 0. */
	uint32_t served_socket;
	/* Its causes divide `ns`, and its answer tells the largest. NULL if there is no time. */
	struct explanation *explanation;
	struct map queued_ns; /* by the id of a cause */
};

struct service_findings {
	const struct service *service;
	uint64_t p50_ns, p99_ns, slow_ns; /* the last is the least that a slow one took */
	uint64_t client_ns;               /* spent waiting for clients, and in no latency */
	uint64_t open_count;              /* with those that are in no band */
	const char *program;              /* that replied to the longest, or NULL */
	struct band bands[BAND_COUNT];
};

struct request_findings {
	struct lanes *lanes;
	uint16_t *bands;                       /* by request: a bit for each band that it is in */
	VEC(struct service_findings) services; /* the one with the most time first */
	/*
	 * The service that the summary begins with, and the band whose cause it tells. Either may
	 * be NULL.
	 */
	const struct service_findings *leader;
	const struct band *told;
};

static inline uint64_t band_mean_ns(const struct band *band, uint64_t ns)
{
	return band->count ? ns / band->count : 0;
}

static inline uint64_t band_longest_ns(const struct band *band)
{
	return band->longest ? band->longest->ns : 0;
}
