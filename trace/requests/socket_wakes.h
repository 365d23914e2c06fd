/* Sets a trace's sleeps and its socket actions right by each other. */
#pragma once

#include "trace/requests/doings.h"

/*
 * A send wakes its reader, which may take the CPU before the call has ended. Such a send gets the
 * time at which it was preempted. Call this before doings_init().
 */
void socket_wakes_time_sends(struct trace *trace);
/* Gives each poll of several files, as its object, the socket whose data or connection ended it. */
void socket_wakes_name_polls(struct doings *doings);
