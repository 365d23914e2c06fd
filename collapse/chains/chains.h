/*
 * The chain engine, which divides the time of a trace over wake chains. The result is folded lines
 * as data, and collapse/folded_writer.h prints it. docs/sweep.md explains how the engine works.
 */
#pragma once

#include "collapse/chains/chain_lines.h"
#include "collapse/chains/chain_options.h"

/* The caller frees the result with chains_destroy(). */
struct chains *chains_build(const struct trace *trace, const struct chain_options *options);

/* Says why these options give no lines. The caller frees the text. */
char *chains_why_empty(const struct trace *trace, const struct chain_options *options);
