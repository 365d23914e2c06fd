/* What `wakechain report` writes, from a trace or from folded lines. */
#pragma once

#include "base/buf.h"
#include "collapse/chains/chains.h"
#include "explain/analysis/explain.h"
#include "trace/profile.h"

struct picture_options {
	bool svg;                   /* else the HTML page */
	struct chain_options chain; /* a page has every view, and opens with this one */
	struct explain_options explain;
	uint64_t unit_ns; /* of folded lines; 0 if it is not known */
};

/* Both append the document to `out`, and return whether the chosen view has anything to draw. */
bool picture_of_trace(struct buf *out, const struct trace *trace,
		      const struct picture_options *options);
/* Of the chain options and the filter, only `brief`, `threads` and `matches` apply. */
bool picture_of_folded(struct buf *out, const struct profile *profile, const char *name,
		       const struct picture_options *options);
