/* Words the answer: the first paragraph of the screen, which is also the `summary` of the JSON. */
#pragma once

#include "base/buf.h"
#include "explain/analysis/explanation.h"

/* Names from the trace are not escaped. */
void sentences_add_answer(struct buf *out, const struct explanation *explanation);
