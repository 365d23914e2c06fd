/* A command's critical path as lines, which add up to its life. */
#pragma once

#include "collapse/chains/chains.h"
#include "explain/analysis/explanation.h"

/*
 * For an explanation of a command. The group of a line is the id of its cause. A process's first
 * thread is named as its job is, so that the files of a build differ. The options must have bins.
 */
struct chains *path_chains_build(struct explanation *explanation,
				 const struct chain_options *options);
