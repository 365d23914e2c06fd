/*
 * Draws a flame graph as SVG. The root is on top, and wide boxes come first. It is a whole picture
 * without its script, report/page/svg.js, which adds zoom and search.
 */
#pragma once

#include "report/picture/boxes.h"

struct svg_options {
	const char *title, *subtitle;
	const char *filters; /* as options, or "" */
	bool keep_idle;      /* otherwise idle lines are drawn only if there are no others */
	uint64_t unit_ns;    /* of the values, or 0 if they are not known to be times */
};

void svg_add_flame_graph(struct buf *out, const struct boxes *boxes, const struct box_lines *lines,
			 const struct svg_options *options);
