/*
 * A case is a part of a trace that the page keeps in detail, so that it can be selected and has a
 * waterfall: a band of requests, one slow request, or one long wait.
 */
#pragma once

#include "explain/analysis/explanation.h"

enum {
	MOST_CASES = 64, /* so that a set of them fits a word */
	MOST_CASE_SERVICES = 3,
};

struct page_case {
	/* A case of requests has the first two, and one request has no band. */
	const struct service_findings *service;
	const struct request *request; /* that its waterfall shows */
	const struct band *band;
	const struct longest_wait *wait;
	/* By the id of a cause of the whole explanation: the same cause of the band's. */
	struct map named_causes;
};

struct cases {
	const struct explanation *explanation;
	VEC(struct page_case) all;
};

/* The explanation must outlive them. */
void cases_init(struct cases *cases, const struct explanation *explanation);
void cases_deinit(struct cases *cases);

/* These give a bit for each case that something is part of. Any number of threads may ask at once.
 */
uint64_t cases_of_request(const struct cases *cases, uint32_t request);
uint64_t cases_of_span(const struct cases *cases, uint32_t thread, const struct span *span);
