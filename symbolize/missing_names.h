/* Works out which files lack names and how much time they hold, and says how to get the names.
 */
#pragma once

#include "base/buf.h"
#include "symbolize/symbolizer.h"

struct shortfall;

struct shortfall *shortfall_create(void);
void shortfall_destroy(struct shortfall *shortfall);

/* Takes every record of a capture, in order. */
void shortfall_add(struct shortfall *shortfall, const struct capture_record *record);

/* Appends a few lines, each ended by a NUL; none if every frame has a name. */
void shortfall_describe(struct shortfall *shortfall, struct symbolizer *symbolizer,
			struct buf *lines);
