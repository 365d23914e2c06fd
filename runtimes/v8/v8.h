/* V8, the JavaScript engine of Node. */
#pragma once

#include "unwind/runtime.h"

extern const struct runtime v8_runtime;
