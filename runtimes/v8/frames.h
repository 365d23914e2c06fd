/* JavaScript's frames on x86-64. They all keep a frame pointer, so the work is in naming them. */
#pragma once

#include "runtimes/virtual_machine.h"

/* As `step` and `name_frame` in struct virtual_machine. The machine is a struct v8_heap. */
enum generated_step v8_frames_step(void *machine, struct walk *walk, uint64_t now_ns);
bool v8_frames_name(void *machine, const struct unwind_frame *frame, uint64_t now_ns,
		    struct frame_names *names);
