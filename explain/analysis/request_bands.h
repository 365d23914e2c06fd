/* Sorts the requests of each service into bands. */
#pragma once

#include "explain/analysis/request_findings.h"

/*
 * Fills in the services and the counts of their bands, from the lanes. Returns a bit for each band,
 * by request, which the caller frees.
 */
uint16_t *request_bands_find(struct request_findings *findings, const struct selection *selection);
