/*
 * Finds the requests of a trace: the exchanges on each connection that a target accepted, and the
 * path of each. docs/requests.md states the rules.
 */
#pragma once

#include "trace/trace.h"

/* Call it once, after any joins. It also gives polls the sockets that ended them. */
void requests_find(struct trace *trace);
