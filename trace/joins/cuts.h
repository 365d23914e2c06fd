/*
 * The sweep relies on a waker being awake when it ends a sleep. The thread of a new link need not
 * be, so its own sleep is cut in two at that time, and so on up its chain. Each piece then ends
 * where the sleep below it does.
 */
#pragma once

#include "trace/joins/joiner.h"

void cuts_make(struct joiner *joiner);
