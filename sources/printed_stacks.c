#include "sources/printed_stacks.h"

#include "base/kernel_frames.h"
#include "base/names.h"
#include "sources/symbol_names.h"
#include "trace/waits/function_kinds.h"

enum trait {
	TRAIT_TRACER = 1,
	TRAIT_KERNEL = 2,
	TRAIT_SCHEDULER = 4,
};

void printed_stacks_deinit(struct printed_stacks *stacks)
{
	vec_deinit(&stacks->line);
	interner_deinit(&stacks->texts);
	vec_deinit(&stacks->frames_by_text);
	vec_deinit(&stacks->traits);
	buf_deinit(&stacks->name);
}

static uint8_t traits_of(const char *name)
{
	if (frame_matches("schedule", name) || frame_matches("__schedule", name) ||
	    frame_matches("finish_task_switch", name))
		return TRAIT_SCHEDULER | TRAIT_KERNEL;
	enum kernel_frame_role role = kernel_frame_role(name);
	if (role == KERNEL_FRAME_TRACER)
		return TRAIT_TRACER | TRAIT_KERNEL;
	return role != KERNEL_FRAME_PLAIN || function_enters_kernel(name) ? TRAIT_KERNEL : 0;
}

static uint32_t take_name(struct printed_stacks *stacks)
{
	uint32_t frame = intern(&stacks->profile->frames, stacks->name.data, stacks->name.size);
	vec_slot(&stacks->traits, frame);
	stacks->name.size = 0;
	return frame;
}

uint32_t printed_stacks_frame(struct printed_stacks *stacks, struct slice text)
{
	uint32_t *frame = vec_slot(&stacks->frames_by_text,
				   intern(&stacks->texts, text.start, slice_size(text)));
	if (!*frame) {
		symbol_name_add_printed(&stacks->name, text);
		*frame = take_name(stacks);
		stacks->traits.items[*frame] = traits_of(profile_frame(stacks->profile, *frame));
	}
	return *frame;
}

uint32_t printed_stacks_thread(struct printed_stacks *stacks, struct slice name)
{
	name_add_thread(&stacks->name, name.start, slice_size(name));
	return take_name(stacks);
}

static bool has_trait(const struct printed_stacks *stacks, const frame_list *frames, uint8_t trait)
{
	vec_foreach (frame, frames)
		if (*frame < stacks->traits.count && stacks->traits.items[*frame] & trait)
			return true;
	return false;
}

bool printed_stacks_in_kernel(const struct printed_stacks *stacks, const frame_list *frames)
{
	return has_trait(stacks, frames, TRAIT_KERNEL);
}

void printed_stacks_add_reversed(struct printed_stacks *stacks, const frame_list *frames)
{
	size_t leaf = 0;
	while (leaf < frames->count && stacks->traits.items[frames->items[leaf]] & TRAIT_TRACER)
		leaf++;
	for (size_t i = frames->count; i-- > leaf;)
		vec_push(&stacks->line, frames->items[i]);
}

int printed_stacks_count(struct printed_stacks *stacks, double value, const char *input_name,
			 struct error *err)
{
	if (profile_line_count(stacks->profile) >= PROFILE_MAX_LINES)
		return error_set(err, "%s has more than %d different stacks: trace fewer threads",
				 input_name, PROFILE_MAX_LINES);
	stacks->asleep += has_trait(stacks, &stacks->line, TRAIT_SCHEDULER) ? value : 0;
	profile_add_or_count_stackless(stacks->profile, stacks->line.items, stacks->line.count,
				       value);
	stacks->line.count = 0;
	return 0;
}

char *printed_stacks_finish(struct printed_stacks *stacks, const char *input_name, struct buf notes)
{
	if (!stacks->profile->measure && stacks->asleep > 0.9 * stacks->profile->total)
		stacks->profile->measure = MEASURE_OFF_CPU;
	stacks->profile->lacks_threads = !stacks->has_threads;
	unread_lines_tell(&notes, stacks->unread, input_name);
	return notes.size ? (char *)buf_string(&notes) : NULL;
}
