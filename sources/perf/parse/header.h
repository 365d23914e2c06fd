/*
 * Parses the line that starts a record. Perf prints these fields, any of which may be left out:
 *
 *     comm pid/tid [cpu] misc date time-of-day seconds: period event: rest
 *
 * A thread's name may look like any of them, so the line cannot be read from the left. The parser
 * finds a colon that ends a field and lies beyond the longest possible name, and reads outward from
 * there. It keeps no state, so a line means the same wherever it stands.
 */
#pragma once

#include "sources/perf/record.h"

/* How surely a line is a header. */
enum header_evidence {
	HEADER_NONE,
	HEADER_IF_STACK, /* other text could look like this; a stack below would settle it */
	HEADER_SURE,
};

/*
 * Fills in the record but for its payload and stack. *rest is what follows the fields above. There
 * must be SIMD_SLACK readable bytes after the line.
 */
enum header_evidence header_parse(struct slice line, struct perf_record *record,
				  struct slice *rest);

/*
 * A record with no stack has its one frame, "address symbol (module)", in the rest of its header.
 * This returns that frame, or an empty slice.
 */
struct slice header_own_frame(struct slice rest);

/* Whether the name is right-aligned, as perf prints it when no stack follows. */
static inline bool header_is_padded(struct slice line)
{
	return slice_size(line) > 17 && line.start[0] == ' ' && line.start[15] != ' ' &&
	       line.start[16] == ' ';
}
