#include "report/export/slice_text.h"

#include "base/alloc.h"
#include "base/buf.h"
#include "base/json_writer.h"
#include "explain/render/object_text.h"
#include "trace/brief.h"

struct stack_text {
	struct buf frames; /* root first, joined by ';' */
	struct buf leaf;   /* the innermost named frame; user code is preferred */
	bool leaf_is_user;
};

static void add_frame(void *context, struct frame frame)
{
	struct stack_text *text = context;
	buf_printf(&text->frames, "%s%s", text->frames.size ? ";" : "", frame.text);
	bool is_user = !(frame.flags & FRAME_KERNEL);
	if (frame.flags & FRAME_UNNAMED || (text->leaf_is_user && !is_user))
		return;
	text->leaf.size = 0;
	buf_add_string(&text->leaf, frame.text);
	text->leaf_is_user = is_user && !(frame.flags & FRAME_MARKER);
}

static struct stack_text describe_stack(const struct trace *trace, uint32_t id,
					enum filter_frames wanted, bool brief)
{
	struct stack stack = stacks_get(&trace->stacks, id);
	VEC(struct frame) frames = { 0 };
	for (size_t i = 0; i < stack.count; i++) {
		struct frame frame = stacks_frame(&trace->stacks, stack.frames[i]);
		if (wanted !=
		    (frame.flags & FRAME_KERNEL ? FILTER_USER_FRAMES : FILTER_KERNEL_FRAMES))
			vec_push(&frames, frame);
	}
	struct stack_text text = { 0 };
	if (brief)
		brief_frames(frames.items, frames.count, add_frame, &text);
	else
		vec_foreach (frame, &frames)
			add_frame(&text, *frame);
	vec_deinit(&frames);
	return text;
}

static void stack_text_deinit(struct stack_text *text)
{
	buf_deinit(&text->frames);
	buf_deinit(&text->leaf);
}

static void add_member(struct buf *args, const char *key, const char *value)
{
	if (value && *value)
		json_string(args, key, value);
}

static void add_stack(struct buf *args, const struct trace *trace, uint32_t stack,
		      const struct chain_options *options, struct interner *stacks)
{
	CLEANUP(stack_text_deinit)
	struct stack_text text =
		describe_stack(trace, stack, options->filter->frames, options->brief);
	if (stacks && text.frames.size)
		json_uint(args, "stack", intern(stacks, text.frames.data, text.frames.size));
	else
		add_member(args, "stack", buf_string(&text.frames));
}

static char *sleep_title(const struct trace *trace, const struct span_kind *kind,
			 enum filter_frames wanted)
{
	CLEANUP(stack_text_deinit)
	struct stack_text text = describe_stack(trace, kind->stack, wanted, true);
	return xasprintf("asleep%s%s", text.leaf.size ? " in " : "", buf_string(&text.leaf));
}

static const char *waker_of(const struct trace *trace, const struct span_kind *kind)
{
	return chain_ends[kind->end].label ?: trace->names.items[kind->waker_name].text;
}

void slice_text_init(struct slice_text *text, const struct trace *trace,
		     const struct span_kind *kind, const struct chain_options *options,
		     struct interner *stacks)
{
	static const char *const categories[] = {
		[SPAN_UNTRACED] = "untraced",
		[SPAN_RUNNING] = "running",
		[SPAN_RUNNABLE] = "runnable",
		[SPAN_ASLEEP] = "asleep",
	};
	CLEANUP(buf_deinit) struct buf args = { 0 };
	CLEANUP(buf_deinit) struct buf wake_args = { 0 };
	if (kind->state == SPAN_ASLEEP) {
		add_member(&args, "state", (char[]){ kind->letter, '\0' });
		CLEANUP(buf_deinit) struct buf object = { 0 };
		object_text_add(&object, &trace->objects.items[kind->object]);
		add_member(&args, "on", buf_string(&object));
		add_member(&args, "woken_by", waker_of(trace, kind));
		if (!options->brief)
			add_stack(&wake_args, trace, kind->wake_stack, options, stacks);
	}
	if (kind->state == SPAN_ASLEEP || kind->flags & SPAN_PREEMPTED)
		add_stack(&args, trace, kind->stack, options, stacks);
	if (kind->state == SPAN_RUNNING && kind->cpu != CPU_UNKNOWN)
		json_uint(&args, "cpu", kind->cpu);

	text->category = categories[kind->state];
	text->title = kind->state == SPAN_ASLEEP ? sleep_title(trace, kind, options->filter->frames)
						 : xstrdup(text->category);
	text->args = xstrdup(buf_string(&args));
	text->wake_args = xstrdup(buf_string(&wake_args));
}

void slice_text_deinit(struct slice_text *text)
{
	free(text->title);
	free(text->args);
	free(text->wake_args);
}
