/* Events by name, and the fields of the scheduler's: the kernel's key=value form, or the plugin's.
 */
#pragma once

#include "sources/perf/record.h"

enum perf_kind payload_kind(struct slice event);

static inline bool payload_expected(enum perf_kind kind)
{
	return kind >= PERF_SWITCH && kind <= PERF_EXEC;
}

/* `text` is what follows the event's name. It may go on after the payload. */
bool payload_parse(enum perf_kind kind, struct slice text, struct perf_payload *payload);
