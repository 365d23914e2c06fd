/*
 * The reasons for which a kernel refuses all of our BPF programs, whatever the privileges. Its own
 * answer is only "Invalid argument". Each check fails with an error that names the fix.
 */
#pragma once

#include "base/error.h"

struct btf;

/* That the kernel was built with BPF tracing, and has what Linux 5.15 has. Needs no privileges. */
int refusal_check_features(const struct btf *kernel, struct error *err);

/* That lockdown lets BPF read the kernel's memory. It passes if no program at all can be loaded. */
int refusal_check_lockdown(struct error *err);
