/* CPython, the usual Python interpreter. */
#pragma once

#include "unwind/runtime.h"

extern const struct runtime python_runtime;
