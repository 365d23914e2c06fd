#include "collapse/chains/display.h"

#include "trace/brief.h"

/* These stand in `shown_frames` for a frame that is dropped, and one that --brief merges. */
#define LEFT_OUT UINT32_MAX
#define IN_A_RUN (UINT32_MAX - 1)

void display_deinit(struct display *display)
{
	vec_deinit(&display->shown_stacks);
	vec_deinit(&display->merged_names);
	map_deinit(&display->names_with_tid);
	vec_deinit(&display->frame_of_text);
	vec_deinit(&display->shown_frames);
	vec_deinit(&display->unnamed);
	vec_deinit(&display->kept);
	buf_deinit(&display->text);
}

static bool is_wanted(const struct filter *filter, struct frame frame)
{
	if (!filter || filter->frames == FILTER_ALL_FRAMES ||
	    (frame.flags & FRAME_MARKER && strcmp(frame.text, FRAME_NOT_STARTED) == 0))
		return true;
	return (filter->frames == FILTER_KERNEL_FRAMES) == !!(frame.flags & FRAME_KERNEL);
}

static uint32_t add_frame(struct display *display, struct frame frame)
{
	if (frame.flags & FRAME_HIDES_SOURCE) {
		frame.source = "";
	} else if (*frame.source) {
		display->text.size = 0;
		buf_printf(&display->text, "%s:%s", frame.text, frame.source);
		frame = (struct frame){ buf_string(&display->text), "", frame.flags };
	}
	uint32_t *id = vec_slot(&display->frame_of_text,
				intern_string(&display->stacks->texts, frame.text));
	if (!*id)
		*id = stacks_add_frame(display->stacks, frame);
	return *id;
}

static uint32_t show_frame(struct display *display, struct frame frame)
{
	bool brief = display->options->brief;
	if (!is_wanted(display->options->filter, frame) || (brief && brief_leaves_out(frame)))
		return LEFT_OUT;
	return brief && frame.flags & FRAME_UNNAMED ? IN_A_RUN : add_frame(display, frame);
}

static void keep_frame(void *context, struct frame frame)
{
	struct display *display = context;
	vec_push(&display->kept, add_frame(display, frame));
}

static void end_unnamed_run(struct display *display)
{
	if (display->unnamed.count)
		brief_frames(display->unnamed.items, display->unnamed.count, keep_frame, display);
	display->unnamed.count = 0;
}

static uint32_t show_stack(struct display *display, struct stack stack)
{
	const struct stacks *stacks = &display->trace->stacks;
	display->kept.count = 0;
	for (size_t i = 0; i < stack.count; i++) {
		uint32_t *shown = vec_slot(&display->shown_frames, stack.frames[i]);
		if (!*shown)
			*shown = show_frame(display, stacks_frame(stacks, stack.frames[i]));
		if (*shown == IN_A_RUN) {
			vec_push(&display->unnamed, stacks_frame(stacks, stack.frames[i]));
		} else if (*shown != LEFT_OUT) {
			end_unnamed_run(display);
			vec_push(&display->kept, *shown);
		}
	}
	end_unnamed_run(display);
	return stacks_add(display->stacks,
			  (struct stack){ display->kept.items, display->kept.count });
}

uint32_t display_stack(struct display *display, uint32_t stack)
{
	uint32_t *shown = vec_slot(&display->shown_stacks, stack);
	if (!*shown)
		*shown = 1 + show_stack(display, stacks_get(&display->trace->stacks, stack));
	return *shown - 1;
}

uint32_t display_with_marker(struct display *display, uint32_t shown, const char *text)
{
	struct stack stack = stacks_get(display->stacks, shown);
	display->kept.count = 0;
	for (size_t i = 0; i < stack.count; i++)
		vec_push(&display->kept, stack.frames[i]);
	keep_frame(display, (struct frame){ text, "", FRAME_MARKER });
	return stacks_add(display->stacks,
			  (struct stack){ display->kept.items, display->kept.count });
}

uint32_t display_merged_name(struct display *display, uint32_t name)
{
	uint32_t *shown = vec_slot(&display->merged_names, name);
	if (!*shown)
		*shown =
			1 + intern_string(display->names, display->trace->names.items[name].merged);
	return *shown - 1;
}

uint32_t display_name(struct display *display, uint32_t name, uint32_t thread, uint64_t time_ns)
{
	if (!display->options->tid)
		return display_merged_name(display, name);
	uint32_t tid = thread_tid_at(&display->trace->threads.items[thread], time_ns);
	struct map_entry *entry = map_slot(&display->names_with_tid, map_pair(name, tid));
	if (!entry->value) {
		display->text.size = 0;
		buf_printf(&display->text, "%s-%u", display->trace->names.items[name].text, tid);
		entry->value = intern(display->names, display->text.data, display->text.size);
	}
	return entry->value;
}
