#include "explain/render/json_stack.h"

#include "base/json_writer.h"

void json_stack(struct buf *out, const char *key, const struct stacks *stacks, uint32_t stack,
		enum filter_frames frames)
{
	json_begin_array(out, key);
	struct stack ids = stacks_get(stacks, stack);
	for (size_t i = 0; i < ids.count; i++) {
		struct frame frame = stacks_frame(stacks, ids.frames[i]);
		if (frames == FILTER_ALL_FRAMES ||
		    (frames == FILTER_KERNEL_FRAMES) == !!(frame.flags & FRAME_KERNEL))
			json_string(out, NULL, frame.text);
	}
	json_end_array(out);
}
