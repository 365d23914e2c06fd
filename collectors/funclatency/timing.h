/* Chooses how one user function is timed: by a return probe, or by probes on its exits. */
#pragma once

#include "collectors/funclatency/code/machine_code.h"
#include "collectors/funclatency/functions.h"
#include "collectors/funclatency/return_policy.h"

struct timing_request {
	address_list entries; /* one, or each implementation of an ifunc */
	bool uses_return_address;
};

/*
 * Sets function->by_exits, and function->sites by their addresses. The error continues a sentence
 * that starts with the function's name.
 */
int timing_choose(struct machine_code *code, const struct return_policy *policy,
		  const struct timing_request *request, struct function *function,
		  struct error *err);
