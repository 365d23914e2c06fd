/*
 * The lines of the request view, which the sweep builds from the lanes of trace/requests/lanes.h.
 */
#pragma once

#include "collapse/chains/chain_lines.h"
#include "collapse/chains/chain_options.h"

#define FRAME_QUEUED "[queued]"

/* `build` gives the lines of any trace. */
struct chains *request_view_build(const struct trace *trace, const struct chain_options *options,
				  struct chains *(*build)(const struct trace *,
							  const struct chain_options *));
