/* Ruby's own interpreter, CRuby. */
#pragma once

#include "unwind/runtime.h"

extern const struct runtime ruby_runtime;
