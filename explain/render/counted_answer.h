/* The answer for counted stacks, as a screen and as JSON. `holds` is as in struct source. */
#pragma once

#include "base/buf.h"
#include "explain/analysis/counted_places.h"

void counted_answer_add_text(struct buf *out, const struct counted_places *places,
			     const char *holds, bool colour);
void counted_answer_add_json(struct buf *out, const struct counted_places *places,
			     const char *holds);
