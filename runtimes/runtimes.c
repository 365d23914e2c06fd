#include "runtimes/runtimes.h"

#include "base/alloc.h"
#include "runtimes/go/go.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/python/python.h"
#include "runtimes/v8/v8.h"

const struct runtime *const all_runtimes[] = {
	&go_runtime, &hotspot_runtime, &python_runtime, &v8_runtime, NULL,
};

_Static_assert(ARRAY_SIZE(all_runtimes) - 1 <= RUNTIME_MAX_COUNT, "too many runtimes");
