/* Formats that people bring and that are not read. Each is refused with a way to get one that is.
 */
#pragma once

#include "base/input.h"

/* Peeks at the input. Returns -1 if it is in such a format, or cannot be read; else 0. */
int refusals_check(struct input *input, struct error *err);
