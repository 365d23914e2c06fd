/* Prints how two runs differ, on one screen. docs/explain.md describes it. */
#pragma once

#include "base/buf.h"
#include "explain/diff/changes.h"

/* Names from the inputs are made safe for a terminal. */
void diff_text_add(struct buf *out, const struct changes *changes, bool colour);
/* Appends only the first paragraph, with its names not escaped. */
void diff_text_add_summary(struct buf *out, const struct changes *changes);
