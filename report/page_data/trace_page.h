/* The page of a trace: its answer, its time, and every view. */
#pragma once

#include "report/page_data/page.h"
#include "report/picture/picture.h"

/* Fills in the heading's start view. Returns the totals of the view that the options name. */
struct picture_totals trace_page_add(struct buf *out, const struct trace *trace,
				     const struct picture_options *options,
				     struct page_heading heading);
