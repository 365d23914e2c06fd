/* A site is an instruction of a user function that gets a probe. */
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "bpf/live/funclatency.h"

struct site {
	uint64_t address;
	uint32_t roles; /* bits of enum site_role */
};

typedef VEC(struct site) site_list;

/* Sorts by address, and makes one site of those that share it. */
void sites_merge(site_list *sites);
