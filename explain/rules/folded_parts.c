#include "explain/rules/folded_parts.h"

#include "base/alloc.h"
#include "collapse/chains/chains.h"
#include "trace/waits/function_kinds.h"

static struct folded_frame classify(const char *text)
{
	struct folded_frame frame = { .end = text[0] == '[' ? chain_end_of_label(text)
							    : CHAIN_END_NONE };
	if (frame.end != CHAIN_END_NONE)
		frame.kind = FOLDED_END_LABEL;
	else if (strcmp(text, "--") == 0)
		frame.kind = FOLDED_DIVIDER;
	else if (strcmp(text, FRAME_MORE_WAITS) == 0)
		frame.kind = FOLDED_MORE_WAITS;
	else if (function_enters_kernel(text))
		frame.kind = FOLDED_KERNEL_ENTRY;
	return frame;
}

void folded_parts_init(struct folded_parts *parts, const struct profile *profile)
{
	uint32_t count = interner_count(&profile->frames);
	*parts = (struct folded_parts){ .profile = profile,
					.frames = xcalloc(count, sizeof(*parts->frames)),
					.sites.stacks = &parts->stacks };
	for (uint32_t frame = 1; frame < count; frame++)
		parts->frames[frame] = classify(profile_frame(profile, frame));
}

void folded_parts_deinit(struct folded_parts *parts)
{
	free(parts->frames);
	wait_sites_deinit(&parts->sites);
	stacks_deinit(&parts->stacks);
	vec_deinit(&parts->scratch);
}

/* Returns the first divider from `frame` on, or `stop` if there is none. */
static const uint32_t *find_divider(const struct folded_parts *parts, const uint32_t *frame,
				    const uint32_t *stop)
{
	while (frame < stop && parts->frames[*frame].kind != FOLDED_DIVIDER)
		frame++;
	return frame;
}

static struct folded_part part_at(const struct folded_parts *parts, uint32_t thread,
				  const uint32_t *frames, const uint32_t *stop)
{
	const uint32_t *divider = find_divider(parts, frames, stop);
	struct folded_part part = { profile_frame(parts->profile, thread), frames, divider - frames,
				    CHAIN_END_NONE };
	bool is_last = divider == stop || find_divider(parts, divider + 1, stop) == stop;
	if (is_last && frames < stop)
		part.end = parts->frames[stop[-1]].end;
	/* An interrupt's label follows a wake stack. Other labels follow the part's own frames. */
	if (part.end != CHAIN_END_NONE && divider == stop)
		part.count--;
	return part;
}

struct folded_part folded_parts_first(const struct folded_parts *parts, struct profile_line line)
{
	return part_at(parts, line.frames[0], line.frames + 1, line.frames + line.count);
}

bool folded_parts_next(const struct folded_parts *parts, struct profile_line line,
		       struct folded_part *part)
{
	const uint32_t *stop = line.frames + line.count;
	if (part->end != CHAIN_END_NONE || part->frames + part->count == stop)
		return false;
	const uint32_t *divider = find_divider(parts, part->frames + part->count + 1, stop);
	if (divider == stop)
		return false;
	*part = part_at(parts, divider[-1], divider + 1, stop);
	return true;
}

static uint32_t add_frame(struct folded_parts *parts, uint32_t frame, bool in_kernel)
{
	const char *text = profile_frame(parts->profile, frame);
	uint32_t flags = (in_kernel ? FRAME_KERNEL : 0) | (text[0] == '[' ? FRAME_UNNAMED : 0);
	/* The tools of bcc put this between the user frames and the kernel frames. */
	if (strcmp(text, "-") == 0)
		flags |= FRAME_MARKER;
	return stacks_add_frame(&parts->stacks,
				(struct frame){ .text = text, .source = "", .flags = flags });
}

uint32_t folded_parts_stack(struct folded_parts *parts, const struct folded_part *part)
{
	vec_resize(&parts->scratch, part->count);
	bool in_kernel = false;
	for (size_t i = 0; i < part->count; i++) {
		struct folded_frame *frame = &parts->frames[part->frames[i]];
		in_kernel |= frame->kind == FOLDED_KERNEL_ENTRY;
		if (!frame->stack_ids[in_kernel])
			frame->stack_ids[in_kernel] = add_frame(parts, part->frames[i], in_kernel);
		parts->scratch.items[i] = frame->stack_ids[in_kernel];
	}
	return stacks_add(&parts->stacks, (struct stack){ parts->scratch.items, part->count });
}
