/* The part of explain's screen that is about requests, or else about the longest single waits. */
#pragma once

#include "explain/analysis/explanation.h"
#include "explain/render/screen.h"

void request_text_add(struct screen *screen, const struct explanation *explanation);
void request_text_add_longest_waits(struct screen *screen, const struct explanation *explanation,
				    size_t most_rows);
