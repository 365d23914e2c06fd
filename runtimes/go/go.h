/* Go, whose code is described by its own table of functions, and which switches stacks. */
#pragma once

#include "unwind/runtime.h"

extern const struct runtime go_runtime;
