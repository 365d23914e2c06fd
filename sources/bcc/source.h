/*
 * The stacks that bcc's offcputime, offwaketime, wakeuptime, profile and stackcount print without
 * -f, as a source of counted stacks. So do their namesakes in libbpf-tools and in wakechain.
 */
#pragma once

#include "sources/source.h"

extern const struct source bcc_source;
