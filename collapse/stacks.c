#include "collapse/stacks.h"

struct stored_frame {
	uint32_t text, source, flags;
};

uint32_t stacks_add_frame(struct stacks *stacks, struct frame frame)
{
	struct stored_frame stored = { .flags = frame.flags };
	stored.text = intern_string(&stacks->texts, frame.text);
	stored.source = frame.source ? intern_string(&stacks->texts, frame.source) : 0;
	return intern(&stacks->frames, &stored, sizeof(stored));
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
}

struct frame stacks_frame(const struct stacks *stacks, uint32_t frame)
{
	if (!frame)
		return (struct frame){ "", "", 0 };
	const struct stored_frame *stored = interned_data(&stacks->frames, frame);
	return (struct frame){ interned_string(&stacks->texts, stored->text),
			       interned_string(&stacks->texts, stored->source), stored->flags };
}
