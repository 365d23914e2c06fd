/* Prints an explanation on one screen. docs/explain.md describes it. */
#pragma once

#include "base/buf.h"
#include "explain/analysis/explanation.h"

/* Names from the trace are made safe for a terminal. */
void explanation_text_add(struct buf *out, const struct explanation *explanation, bool colour);
