#include "trace/stacks.h"

struct stored_frame {
	uint32_t text, source, flags;
};

uint32_t stacks_add_frame(struct stacks *stacks, struct frame frame)
{
	struct stored_frame stored = { .flags = frame.flags };
	stored.text = intern_string(&stacks->texts, frame.text);
	stored.source = frame.source ? intern_string(&stacks->texts, frame.source) : 0;
	uint32_t id = intern(&stacks->frames, &stored, sizeof(stored));
	if (id > stacks->by_id.count) {
		frame.text = interned_string(&stacks->texts, stored.text);
		frame.source = interned_string(&stacks->texts, stored.source);
		vec_push(&stacks->by_id, frame);
		vec_push(&stacks->text_sizes, interned_size(&stacks->texts, stored.text));
	}
	return id;
}

uint32_t stacks_add(struct stacks *stacks, struct stack stack)
{
	return intern(&stacks->stacks, stack.frames, stack.count * sizeof(*stack.frames));
}

void stacks_deinit(struct stacks *stacks)
{
	interner_deinit(&stacks->texts);
	interner_deinit(&stacks->frames);
	interner_deinit(&stacks->stacks);
	vec_deinit(&stacks->by_id);
	vec_deinit(&stacks->text_sizes);
}
