#include "report/picture/painter.h"

#include "base/alloc.h"
#include "trace/brief.h"

/* The boxes that one name has got so far, or 0. */
struct boxes_by_role {
	uint32_t ids[BOX_ROLE_COUNT];
};

typedef VEC(struct boxes_by_role) box_cache;

struct painter {
	struct boxes *boxes;
	enum box_role stack_role;
	box_cache frames, threads; /* by the id of a frame, and of a thread's name */
	uint32_t ends[CHAIN_END_COUNT];
	VEC(uint32_t) line;
};

static void painter_deinit(struct painter *painter)
{
	vec_deinit(&painter->frames);
	vec_deinit(&painter->threads);
	vec_deinit(&painter->line);
}

static void add_box(struct painter *painter, box_cache *cache, uint32_t id, const char *name,
		    enum box_role role)
{
	uint32_t *box = &vec_slot(cache, id)->ids[role];
	if (!*box)
		*box = boxes_add(painter->boxes, role, name);
	vec_push(&painter->line, *box);
}

static void add_end(struct painter *painter, enum chain_end end)
{
	if (!painter->ends[end])
		painter->ends[end] = boxes_add_end(painter->boxes, end);
	vec_push(&painter->line, painter->ends[end]);
}

static enum box_role role_of_stack(const struct painter *painter, enum chain_end end)
{
	return chain_ends[end].family == CHAIN_FAMILY_CPU ? BOX_RUNNING : painter->stack_role;
}

static void finish_line(struct painter *painter, struct profile *out, double value)
{
	profile_add(out, painter->line.items, painter->line.count, value);
	painter->line.count = 0;
}

/* As in a folded line, a wake stack runs from its leaf to its root, and others the opposite way. */
static void add_stack(struct painter *painter, const struct stacks *stacks, uint32_t id,
		      enum box_role role)
{
	struct stack stack = stacks_get(stacks, id);
	for (size_t i = 0; i < stack.count; i++) {
		uint32_t frame_id = stack.frames[role == BOX_WAKE ? stack.count - 1 - i : i];
		struct frame frame = stacks_frame(stacks, frame_id);
		bool is_gap =
			frame.flags & FRAME_MARKER && strcmp(frame.text, FRAME_MORE_WAITS) == 0;
		add_box(painter, &painter->frames, frame_id, frame.text,
			is_gap ? BOX_MORE_WAITS : role);
	}
}

static void add_thread(struct painter *painter, const struct chains *chains, uint32_t name,
		       enum box_role role)
{
	add_box(painter, &painter->threads, name, chains_name(chains, name), role);
}

static void add_link(struct painter *painter, const struct chains *chains, const struct link *link)
{
	add_stack(painter, &chains->stacks, link->stack, role_of_stack(painter, link->end));
	if (link_is_hop(link) || chain_end_is_interrupt(link->end))
		add_stack(painter, &chains->stacks, link->wake_stack, BOX_WAKE);
	if (link_is_hop(link))
		add_thread(painter, chains, link->waker, BOX_WAKER);
	else if (link->end != CHAIN_END_NONE)
		add_end(painter, link->end);
}

void paint_chains(struct profile *out, struct boxes *boxes, const struct chains *chains,
		  uint32_t group, enum box_role stack_role)
{
	CLEANUP(painter_deinit)
	struct painter painter = { .boxes = boxes, .stack_role = stack_role };
	vec_foreach (line, &chains->lines) {
		if (line->group != group)
			continue;
		add_thread(&painter, chains, line->thread, BOX_THREAD);
		for (uint32_t link = line->link; link; link = chains->links.items[link].next)
			add_link(&painter, chains, &chains->links.items[link]);
		finish_line(&painter, out, (double)line->ns);
	}
}

struct painter *painter_create(struct boxes *boxes, enum box_role stack_role)
{
	return xmemdup(&(struct painter){ .boxes = boxes, .stack_role = stack_role },
		       sizeof(struct painter));
}

void painter_destroy(struct painter *painter)
{
	painter_deinit(painter);
	free(painter);
}

struct profile_line paint_link(struct painter *painter, const struct chains *chains,
			       const struct link *link)
{
	painter->line.count = 0;
	add_link(painter, chains, link);
	return (struct profile_line){ painter->line.items, painter->line.count, 0 };
}

struct folded_painter {
	struct painter painter;
	const struct folded_parts *parts;
	bool brief;
	/* These are for the stack that is being made brief. */
	VEC(struct frame) stack;
	enum box_role role;
};

static void add_folded_frame(struct folded_painter *folded, uint32_t frame, enum box_role role)
{
	add_box(&folded->painter, &folded->painter.frames, frame,
		profile_frame(folded->parts->profile, frame), role);
}

static void add_brief_frame(void *context, struct frame frame)
{
	struct folded_painter *folded = context;
	vec_push(&folded->painter.line, boxes_add(folded->painter.boxes, folded->role, frame.text));
}

static void add_folded_stack(struct folded_painter *folded, const uint32_t *frames, size_t count,
			     enum box_role role)
{
	if (!folded->brief) {
		for (size_t i = 0; i < count; i++)
			add_folded_frame(folded, frames[i], role);
	} else if (role != BOX_WAKE) {
		vec_resize(&folded->stack, count);
		for (size_t i = 0; i < count; i++) {
			const char *text = profile_frame(folded->parts->profile, frames[i]);
			folded->stack.items[i] =
				(struct frame){ .text = text,
						.source = "",
						.flags = brief_is_unnamed(text) ? FRAME_UNNAMED
										: 0 };
		}
		folded->role = role;
		brief_frames(folded->stack.items, count, add_brief_frame, folded);
	}
}

/* Adds the frames between two dividers. They are an activity, or a wake stack and its waker. */
static void add_folded_run(struct folded_painter *folded, const uint32_t *frames, size_t count,
			   bool is_wake)
{
	if (!count)
		return;
	const struct folded_frame *last = &folded->parts->frames[frames[count - 1]];
	enum box_role role = is_wake ? BOX_WAKE : role_of_stack(&folded->painter, last->end);
	if (role == BOX_SLEEP && count == 1 && last->kind == FOLDED_MORE_WAITS)
		role = BOX_MORE_WAITS;
	bool has_label = last->end != CHAIN_END_NONE;
	add_folded_stack(folded, frames, count - (has_label || is_wake), role);
	if (has_label)
		add_end(&folded->painter, last->end);
	else if (is_wake)
		add_folded_frame(folded, frames[count - 1], BOX_WAKER);
}

void paint_folded(struct profile *out, struct boxes *boxes, const struct folded_parts *parts,
		  const line_index_vec *indexes, enum folded_style style)
{
	bool is_plain = style == PAINT_PLAIN;
	struct folded_painter folded = {
		.painter = { .boxes = boxes, .stack_role = is_plain ? BOX_PLAIN : BOX_SLEEP },
		.parts = parts,
		.brief = style == PAINT_BRIEF_CHAINS,
	};
	vec_foreach (index, indexes) {
		struct profile_line line = profile_line(parts->profile, *index);
		add_folded_frame(&folded, line.frames[0], is_plain ? BOX_PLAIN : BOX_THREAD);
		bool is_wake = false;
		for (size_t start = 1, i = 1; i <= line.count; i++) {
			if (i < line.count && parts->frames[line.frames[i]].kind != FOLDED_DIVIDER)
				continue;
			add_folded_run(&folded, line.frames + start, i - start, is_wake);
			is_wake = !is_wake;
			start = i + 1;
		}
		finish_line(&folded.painter, out, line.value);
	}
	painter_deinit(&folded.painter);
	vec_deinit(&folded.stack);
}
