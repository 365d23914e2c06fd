/* How pictures and exports present each of the views that collapse/chains/chains.h defines. */
#pragma once

#include "collapse/chains/chains.h"
#include "report/picture/boxes.h"

struct view_info {
	const char *label;        /* on its button */
	const char *about;        /* how to read it */
	const char *counts;       /* what its total is a sum of */
	const char *measure;      /* pprof's sample type */
	enum box_role stack_role; /* of the stacks that are neither a wake's nor a CPU sample's */
};

extern const struct view_info view_infos[VIEW_COUNT];
