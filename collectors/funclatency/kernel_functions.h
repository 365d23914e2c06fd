/* Finds the kernel's functions that a pattern names. Matching nothing is no failure. */
#pragma once

#include "collectors/funclatency/functions.h"
#include "collectors/funclatency/pattern.h"
#include "symbolize/kallsyms.h"

int kernel_functions_find(struct functions *functions, const struct pattern *pattern,
			  struct error *err);
/* The same among the symbols given, and not those of the running kernel. */
void kernel_functions_match(struct functions *functions, const struct pattern *pattern,
			    const struct kallsyms *kallsyms);
