/*
 * Judges the sleeps on conditions, semaphores and pipes. A worker that waits for a job and a
 * customer that waits for a result have the same stack there, so the evidence is who ends the wait.
 */
#pragma once

#include "explain/rules/idle_evidence.h"

static inline bool handoffs_has_class(enum wait_class class)
{
	return wait_class_is_handoff(class) || class == WAIT_PIPE_READ;
}

/* Sets `is_idle` in each visitor of such a class. */
void handoffs_judge(struct idle_evidence *evidence);
