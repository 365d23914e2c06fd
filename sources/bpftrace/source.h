/* A map that bpftrace has printed, whose keys hold stacks, as a source of counted stacks. */
#pragma once

#include "sources/source.h"

extern const struct source bpftrace_source;
