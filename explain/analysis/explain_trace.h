/* Answers "why was it slow?": chooses the analyses that suit a trace, and runs them. */
#pragma once

#include "explain/analysis/explanation.h"

/*
 * The trace and what the options point to must outlive the result, which the caller gives to
 * explanation_destroy().
 */
struct explanation *explain_trace(const struct trace *trace, const struct explain_options *options);
