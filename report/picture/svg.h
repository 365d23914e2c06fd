/* A flame graph as plain SVG: no script, with the root at the top and the widest stacks first. */
#pragma once

#include "report/picture/painter.h"

struct svg_options {
	const char *title, *subtitle;
	bool keep_idle; /* else idle lines are drawn only if there are no others */
	enum role stack_role;
	uint64_t unit_ns; /* of the values; 0 if they are not known to be times */
};

void svg_add_flame_graph(struct buf *out, const struct picture_lines *lines,
			 const struct svg_options *options);
