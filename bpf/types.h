/* Fixed-width types for the headers that BPF programs share with their loaders. */
#pragma once

#ifdef __bpf__
#include "bpf/kernel.h"
#else
#include <linux/types.h>
#include <stdbool.h>
#endif
