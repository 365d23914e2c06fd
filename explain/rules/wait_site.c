#include "explain/rules/wait_site.h"

#include "base/alloc.h"
#include "base/kernel_frames.h"
#include "base/text.h"
#include "collapse/brief.h"

#define PAGE_FAULT "a page fault"

/* A stack, cut where it enters the kernel. */
struct view {
	const struct stacks *stacks;
	uint32_t id;
	struct stack stack;
	size_t user_count;
};

static struct frame frame_at(const struct view *view, size_t index)
{
	return stacks_frame(view->stacks, view->stack.frames[index]);
}

static struct view view_of(const struct stacks *stacks, uint32_t id)
{
	struct view view = { stacks, id, stacks_get(stacks, id), 0 };
	while (view.user_count < view.stack.count &&
	       !(frame_at(&view, view.user_count).flags & FRAME_KERNEL))
		view.user_count++;
	return view;
}

static bool is_named(struct frame frame)
{
	return !(frame.flags & (FRAME_UNNAMED | FRAME_MARKER));
}

bool stack_has_frame(const struct stacks *stacks, uint32_t stack, const char *pattern)
{
	struct stack frames = stacks_get(stacks, stack);
	for (size_t i = 0; i < frames.count; i++)
		if (frame_matches(pattern, stacks_frame(stacks, frames.frames[i]).text))
			return true;
	return false;
}

/* The entry that tells most among the frames from `from` to `to`, and in *at its frame. */
static const struct known_wait *best_known(const struct view *view, size_t from, size_t to,
					   const struct known_wait *(*find)(const char *),
					   size_t *at)
{
	const struct known_wait *best = NULL;
	for (size_t i = from; i < to; i++) {
		const struct known_wait *known = find(frame_at(view, i).text);
		if (known && (!best || known < best) &&
		    (!known->needs || stack_has_frame(view->stacks, view->id, known->needs))) {
			best = known;
			*at = i;
		}
	}
	return best;
}

static const char *system_call(const struct view *view)
{
	for (size_t i = view->user_count; i < view->stack.count; i++) {
		const char *text = frame_at(view, i).text;
		if (known_system_call(text))
			return known_system_call(text);
		if (strstr(text, "exc_page_fault") || frame_matches("do_mem_abort", text))
			return PAGE_FAULT;
	}
	return NULL;
}

static const char *kernel_leaf(const struct view *view)
{
	for (size_t i = view->stack.count; i-- > view->user_count;) {
		struct frame frame = frame_at(view, i);
		if (is_named(frame) && !brief_is_plumbing(frame.text) &&
		    !text_starts_with(frame.text, "io_schedule"))
			return frame.text;
	}
	return NULL;
}

/* "pthread_mutex_lock" for "___pthread_mutex_lock": the name that its caller wrote. */
static const char *public_name(const char *function)
{
	if (function[0] != '_')
		return function;
	static const char *const prefixes[] = { "GI_", "libc_", "new_" };
	function += strspn(function, "_");
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(function, prefixes[i])) {
			function += strlen(prefixes[i]);
			function += strspn(function, "_");
		}
	return function;
}

static void find_callers(struct place *place, const struct view *view, size_t below)
{
	size_t found = 0;
	while (below-- && found < ARRAY_SIZE(place->callers)) {
		struct frame frame = frame_at(view, below);
		if (is_named(frame) && !known_wrapper(frame.text) &&
		    !(found && (strcmp(frame.text, place->callers[0]) == 0 ||
				strcmp(frame.text, "main") == 0)))
			place->callers[found++] = frame.text;
	}
}

static void take_known(struct place *place, const struct known_wait *known)
{
	place->class = known->class;
	place->label = known->label;
}

struct place place_of_sleep(const struct stacks *stacks, uint32_t stack)
{
	struct view view = view_of(stacks, stack);
	struct place place = { .call = system_call(&view) ?: kernel_leaf(&view) };
	place.in_kernel_thread = !view.user_count && stack_has_frame(stacks, stack, "kthread");
	size_t at = 0, below = view.user_count;
	const struct known_wait *known =
		best_known(&view, view.user_count, view.stack.count, known_kernel_wait, &at);
	if (known)
		take_known(&place, known);

	/* A page fault inside a lock's code is no wait for that lock. */
	bool by_choice = view.user_count == view.stack.count || place.class == WAIT_CONDITION ||
			 place.class == WAIT_POLL || place.class == WAIT_NAP;
	known = by_choice ? best_known(&view, 0, view.user_count, known_user_wait, &at) : NULL;
	if (known) {
		take_known(&place, known);
		place.call = public_name(frame_at(&view, at).text);
		place.landmark = known->needs;
		below = at;
	} else if (!place.call && below) {
		place.call = frame_at(&view, --below).text;
	}
	find_callers(&place, &view, below);
	if ((place.class == WAIT_POLL || place.class == WAIT_NAP) && place.callers[0] &&
	    known_main_loop(place.callers[0]))
		take_known(&place, &(struct known_wait){ .class = WAIT_FOR_WORK, .label = "work" });
	return place;
}

void place_add_text(struct buf *out, const struct place *place)
{
	if (!place->call)
		return;
	buf_add_string(out, place->call);
	if (place->callers[0])
		buf_printf(out, " under %s", place->callers[0]);
	if (place->callers[1])
		buf_printf(out, " (from %s)", place->callers[1]);
}

const char *place_match(const struct place *place)
{
	if (place->landmark || place->callers[0])
		return place->landmark ?: place->callers[0];
	return place->call && strcmp(place->call, PAGE_FAULT) != 0 ? place->call : NULL;
}

void place_add_sampled(struct buf *out, const struct stacks *stacks, uint32_t stack)
{
	struct view view = view_of(stacks, stack);
	const char *call = system_call(&view);
	if (call) {
		buf_printf(out, "the kernel (%s)", call);
		return;
	}
	if (!view.stack.count)
		return;
	struct frame leaf = frame_at(&view, (view.user_count ?: view.stack.count) - 1);
	if (is_named(leaf))
		buf_add_string(out, leaf.text);
	else if (leaf.text[0] == '[' && !(leaf.flags & FRAME_MARKER) &&
		 strcmp(leaf.text, "[unknown]") != 0)
		buf_printf(out, "unnamed code of %.*s",
			   (int)((strstr(leaf.text, "+0x") ?: strchrnul(leaf.text, ']')) -
				 leaf.text - 1),
			   leaf.text + 1);
	else
		buf_add_string(out, "unnamed code");
}

uint32_t stack_from_text(struct stacks *stacks, const char *const *frames, size_t count)
{
	AUTO_FREE uint32_t *ids = xcalloc(count + 1, sizeof(*ids));
	uint32_t kernel = 0;
	for (size_t i = 0; i < count; i++) {
		if (!kernel && known_kernel_entry(frames[i]))
			kernel = FRAME_KERNEL;
		uint32_t flags = kernel | (frames[i][0] == '[' ? FRAME_UNNAMED : 0);
		if (strcmp(frames[i], "-") == 0) /* bcc's mark between user and kernel frames */
			flags |= FRAME_MARKER;
		ids[i] = stacks_add_frame(stacks, (struct frame){ frames[i], "", flags });
	}
	return stacks_add(stacks, (struct stack){ ids, count });
}

const struct place *places_get(struct places *places, uint32_t stack)
{
	struct place **place = vec_slot(&places->by_stack, stack);
	if (!*place) {
		struct place found = place_of_sleep(places->stacks, stack);
		*place = xmemdup(&found, sizeof(found));
	}
	return *place;
}

void places_deinit(struct places *places)
{
	vec_foreach (place, &places->by_stack)
		free(*place);
	vec_deinit(&places->by_stack);
}
