#include "trace/like_stacks.h"

void like_stacks_deinit(struct like_stacks *like)
{
	interner_deinit(&like->shapes);
	vec_deinit(&like->first_by_shape);
	vec_deinit(&like->by_stack);
	vec_deinit(&like->texts);
}

uint32_t like_stacks_find(struct like_stacks *like, uint32_t id)
{
	struct stack stack = stacks_get(like->stacks, id);
	bool has_user_code = false;
	like->texts.count = 0;
	for (size_t i = 0; i < stack.count; i++) {
		struct frame frame = stacks_frame(like->stacks, stack.frames[i]);
		if (frame.flags & FRAME_KERNEL && has_user_code &&
		    like->likeness == LIKE_IN_USER_FRAMES)
			break;
		has_user_code |= !(frame.flags & (FRAME_KERNEL | FRAME_MARKER));
		vec_push(&like->texts, frame.text);
	}
	uint32_t shape = intern(&like->shapes, like->texts.items,
				like->texts.count * sizeof(*like->texts.items));
	uint32_t *first = vec_slot(&like->first_by_shape, shape);
	*first = *first ?: id;
	*vec_slot(&like->by_stack, id) = *first + 1;
	return *first;
}
