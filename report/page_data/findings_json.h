/* Writes what the page tells of a trace besides its lines, as report/page/data.js describes it. */
#pragma once

#include "report/page_data/graphs.h"

/* Adds the member "trace". The graphs must have been built. */
void findings_json_add(struct buf *out, const struct graphs *graphs);
