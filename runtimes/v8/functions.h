/* The names of JavaScript functions, and the lines of their scripts. */
#pragma once

#include "runtimes/v8/heap.h"

#define V8_NO_POSITION UINT32_MAX
/* In place of a SharedFunctionInfo, this says that functions may have been inlined, but not which.
 */
#define V8_MAYBE_INLINED 2

/*
 * Adds the frame of a SharedFunctionInfo, at a position that counts characters in its script. The
 * strings last until that function is next asked for.
 */
void v8_functions_add_frame(struct v8_heap *heap, uint64_t shared, uint32_t position,
			    uint64_t now_ns, struct frame_names *names);
void v8_functions_forget(struct v8_heap *heap);
