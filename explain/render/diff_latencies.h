/* The part of diff's screen and of its JSON that is about requests. */
#pragma once

#include "explain/diff/changes.h"
#include "explain/render/screen.h"

void diff_latencies_add_text(struct screen *screen, const struct changes *changes);
void diff_latencies_add_json(struct buf *out, const struct changes *changes);
