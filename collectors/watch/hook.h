/* Runs --exec for each save, one at a time, on a thread that nothing waits for. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct hook;

/* Borrows `command`, which a shell reads. The two paths are added to it as they are. */
struct hook *hook_start(const char *command, uint64_t timeout_ns, struct error *err);
/* `stem` is the save's path without its ending. It does nothing if `hook` is NULL. */
void hook_add(struct hook *hook, const char *stem);
/* Runs the hook for the saves that are left, but starts none after half its timeout. Takes NULL
 * too. */
void hook_finish(struct hook *hook);
