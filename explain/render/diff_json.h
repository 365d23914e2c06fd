/* Prints how two runs differ, as JSON. docs/explain.md lists the fields. */
#pragma once

#include "base/buf.h"
#include "explain/diff/changes.h"

/* Appends one object and a newline. */
void diff_json_add(struct buf *out, const struct changes *changes);
