/* The views of collapse/chains/chains.h as reports and exports present them. */
#pragma once

#include "collapse/chains/chains.h"
#include "report/picture/painter.h"

struct view_info {
	const char *label;   /* on its button */
	const char *about;   /* how to read it */
	const char *measure; /* pprof's sample type */
	enum role stack_role;
};

extern const struct view_info view_infos[VIEW_COUNT];

/* Adds the lines of one group, with values in nanoseconds. */
void views_add_chains(struct profile *profile, const struct chains *chains, uint32_t group);
