/*
 * Tells an event's kind from its name, and parses the fields of the scheduler's events. Perf prints
 * those either in the kernel's key=value form, or in that of libtraceevent's plugin.
 */
#pragma once

#include "sources/perf/record.h"

enum perf_kind payload_kind(struct slice event);
/* Where a CPU has several kinds of core, perf names one event once for each. */
bool payload_is_same_event(struct slice one, struct slice other);

/* Whether events of this kind have fields that are needed. */
static inline bool payload_expected(enum perf_kind kind)
{
	return kind >= PERF_SWITCH && kind <= PERF_EXEC;
}

/* `text` is what follows the event's name. It may go on after the payload. */
bool payload_parse(enum perf_kind kind, struct slice text, struct perf_payload *payload);
