#include "explain/render/line.h"

#include "base/alloc.h"
#include "base/text.h"
#include "explain/rules/idle.h"
#include "explain/rules/wait_site.h"

static bool is_label(const char *frame)
{
	static const char *const labels[] = { "[running]", "[runnable]", "[never woken]",
					      "[untraced]", "[waker unknown]" };
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (strcmp(frame, labels[i]) == 0)
			return true;
	return strcmp(frame, "[irq]") == 0 || text_starts_with(frame, "[irq:");
}

static const char *const *find_divider(const char *const *frame, const char *const *end)
{
	while (frame < end && strcmp(*frame, "--") != 0)
		frame++;
	return frame;
}

static struct line_part part_at(const char *thread, const char *const *frames,
				const char *const *end)
{
	const char *const *divider = find_divider(frames, end);
	struct line_part part = { thread, frames, divider - frames, NULL };
	bool last = divider == end || find_divider(divider + 1, end) == end;
	if (last && frames < end && is_label(end[-1])) {
		part.label = end[-1];
		part.count -= divider == end;
	}
	return part;
}

struct line_part line_first_part(const char *const *frames, size_t count)
{
	return part_at(frames[0], frames + 1, frames + count);
}

bool line_next_part(struct line_part *part, const char *const *end)
{
	const char *const *wake = part->frames + part->count + 1;
	if (part->label || wake >= end)
		return false;
	const char *const *divider = find_divider(wake, end);
	if (divider == end)
		return false;
	*part = part_at(divider[-1], divider + 1, end);
	return true;
}

bool idle_has_line(const char *const *frames, size_t count)
{
	if (!count)
		return false;
	struct line_part part = line_first_part(frames, count);
	const char *label = part.label ?: "";
	if (text_starts_with(label, "[runn"))
		return false;
	CLEANUP(stacks_deinit) struct stacks stacks = { 0 };
	uint32_t stack = stack_from_text(&stacks, part.frames, part.count);
	/* A line with no label that does not stop in the scheduler may be a CPU sample. */
	if (!part.label && part.count + 1 == count &&
	    !stack_has_frame(&stacks, stack, "schedule*") &&
	    !stack_has_frame(&stacks, stack, "__schedule"))
		return false;
	struct place place = place_of_sleep(&stacks, stack);
	if (place.class == WAIT_POLL && idle_is_tracer(part.thread))
		return true;
	bool never = strcmp(label, "[never woken]") == 0;
	switch (place.class) {
	case WAIT_ACCEPT:
	case WAIT_FOR_WORK:
	case WAIT_JOIN:
		return true;
	case WAIT_CONDITION:
	case WAIT_POLL:
	case WAIT_SIGNAL:
		return never || strcmp(label, "[irq:timer]") == 0;
	case WAIT_CHILD:
	case WAIT_PIPE_READ:
		return never;
	default:
		return place.in_kernel_thread && place.class == WAIT_OTHER;
	}
}
