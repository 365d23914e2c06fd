/*
 * Cuts a window out of its recording, as a capture that stands alone: its ids count from 1, it
 * defines all that it uses, and past events give the state of each thread at its start.
 */
#pragma once

#include "collectors/watch/window.h"

/* The window's last chunk should end in a census. `fd` stays the caller's. */
int cut_write(const struct window *window, int fd, struct error *err);

/* Frees the part of the backdrop that neither a cut nor a later record can need. */
void cut_sweep_backdrop(struct window *window);
