/*
 * Finds the functions of a program or library that a pattern names, and the sites to probe in each.
 */
#pragma once

#include "collectors/funclatency/functions.h"
#include "collectors/funclatency/pattern.h"
#include "collectors/funclatency/return_policy.h"

/*
 * The target of `request` also tells which file is meant. Fills in `policy`, which starts as all
 * zeroes. Matching nothing is no failure.
 */
int user_functions_find(struct functions *functions, struct return_policy *policy,
			const struct pattern *pattern, const struct return_request *request,
			struct error *err);
