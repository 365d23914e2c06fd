/* Tells where the code of one of perf's frames comes from, mostly by the name of its module. */
#pragma once

#include "sources/perf/record.h"

/* Whether a runtime named the frame, in a perf-PID.map file. */
bool frame_origin_is_jit_map(const struct perf_frame *frame);
/* The same, or a file that `perf inject --jit` has made. */
bool frame_origin_is_jitted(const struct perf_frame *frame);
/* Whether the module is a vmlinux file, or the file of a kernel module. */
bool frame_origin_is_kernel_file(const struct perf_frame *frame);
/* Whether the frame is the kernel's, by its module or by its address. */
bool frame_origin_is_kernel(const struct perf_frame *frame);
