/* Draws a trace: its views, with idle waits kept apart, and on a page its explanation too. */
#pragma once

#include "report/picture/picture.h"

void trace_picture_draw(struct picture *picture, const struct trace *trace,
			const struct picture_options *options);
