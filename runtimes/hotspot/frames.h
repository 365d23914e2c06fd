/* Java's frames on x86-64: how each leads to its caller, and which methods it stands for. */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* As `step` and `name_frame` in struct virtual_machine. */
enum generated_step java_frames_step(void *machine, struct walk *walk, uint64_t now_ns);
bool java_frames_name(void *machine, const struct unwind_frame *frame, uint64_t now_ns,
		      struct frame_names *names);
