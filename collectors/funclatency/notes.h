/* What funclatency says on standard error, about what its histograms hold and what they lack. */
#pragma once

#include "collectors/funclatency/pattern.h"
#include "collectors/funclatency/probes.h"

/* Sets the error for a list with no function in it, and returns -1. */
int notes_explain_no_match(const struct functions *functions, const char *pattern_text,
			   struct error *err);

/* Once the probes are in place. */
void notes_on_matches(const struct functions *functions, const struct pattern *pattern,
		      const struct probes *probes);
void notes_on_probes(const struct probes *probes, const struct return_policy *policy, bool verbose);

/* At the end. */
void notes_on_calls(const struct probes *probes, uint64_t timed, uint64_t not_timed);
