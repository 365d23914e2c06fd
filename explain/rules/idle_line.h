/* As much of the idle rule as can be applied to a folded line, which has no timeline behind it. */
#pragma once

#include "explain/rules/folded_parts.h"

/* `line` is a line of the profile of `parts`. */
bool idle_has_line(struct folded_parts *parts, struct profile_line line);
