/*
 * Writes that give up on a stalled reader once the program has been told to end.
 *
 * A program that blocks SIGTERM, so as to end in good order, would otherwise wait for ever on a
 * pipe that nobody reads. Until stall_interrupt() is called, a write waits for as long as it takes.
 * From then on it fails if the reader takes nothing for STALL_SECONDS, so a slow reader still gets
 * everything.
 */
#pragma once

#include <stddef.h>

enum {
	STALL_SECONDS = 2,
	STALL_INTERRUPT_MS = 100,
};

/* Reserves SIGURG for interrupting writes. Call it before starting any thread. */
void stall_init(void);

/* Call this every STALL_INTERRUPT_MS once the program should end. It needs a thread of its own. */
void stall_interrupt(void);

/* Writes everything, or returns -1 with errno set. That is ECANCELED if it gave up. */
int stall_write(int fd, const void *data, size_t size);
