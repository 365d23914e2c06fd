#include "explain/render/json_stack.h"

#include "base/alloc.h"
#include "base/json_writer.h"

void json_stack(struct buf *out, const char *key, const struct stacks *stacks, uint32_t stack,
		enum filter_frames frames, bool with_lines)
{
	json_begin_array(out, key);
	struct stack ids = stacks_get(stacks, stack);
	for (size_t i = 0; i < ids.count; i++) {
		struct frame frame = stacks_frame(stacks, ids.frames[i]);
		if (frames != FILTER_ALL_FRAMES &&
		    (frames == FILTER_KERNEL_FRAMES) != !!(frame.flags & FRAME_KERNEL))
			continue;
		AUTO_FREE char *with_line = with_lines && *frame.source
						    ? xasprintf("%s:%s", frame.text, frame.source)
						    : NULL;
		json_string(out, NULL, with_line ?: frame.text);
	}
	json_end_array(out);
}
