/* HotSpot, the Java virtual machine of OpenJDK. */
#pragma once

#include "unwind/runtime.h"

extern const struct runtime hotspot_runtime;
