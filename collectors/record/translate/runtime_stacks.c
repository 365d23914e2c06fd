#include "collectors/record/translate/runtime_stacks.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/names.h"
#include "base/text.h"
#include "collectors/record/translate/runtime_frames.h"
#include "runtimes/runtimes.h"

enum {
	MOST_REMEMBERED = 50000,
};

struct runtime_stacks {
	struct catalog *catalog;
	const struct bpf_keys *keys;
	struct map stacks; /* ids, by a hash of a native stack's id and of a list's key */
	struct map frames; /* ids, by a hash of a code's key and of a position */
	VEC(uint32_t) merged;
};

struct runtime_stacks *runtime_stacks_create(struct catalog *catalog, const struct bpf_keys *keys)
{
	struct runtime_stacks *stacks = xmalloc(sizeof(*stacks));
	*stacks = (struct runtime_stacks){ .catalog = catalog, .keys = keys };
	return stacks;
}

void runtime_stacks_destroy(struct runtime_stacks *stacks)
{
	if (!stacks)
		return;
	map_deinit(&stacks->stacks);
	map_deinit(&stacks->frames);
	vec_deinit(&stacks->merged);
	free(stacks);
}

static struct map_entry *bounded_slot(struct map *map, uint64_t first, uint64_t second)
{
	if (map->count > MOST_REMEMBERED)
		map_clear(map);
	return map_slot(map, record_key(record_mix(first, second)));
}

static uint32_t frame_of(struct runtime_stacks *stacks, const struct interpreter_runtime *runtime,
			 const struct interpreted_frame *frame)
{
	struct map_entry *entry = bounded_slot(&stacks->frames, frame->code, frame->position);
	if (entry->value)
		return entry->value;
	const struct record_code *code = bpf_keys_message(stacks->keys, frame->code);
	struct buf decoded[CODE_TEXTS] = { 0 };
	const char *texts[CODE_TEXTS];
	for (size_t i = 0; i < CODE_TEXTS; i++) {
		if (code)
			text_add_wide(&decoded[i], code->texts[i].words,
				      MIN(code->texts[i].size, CODE_TEXT_SIZE),
				      code->texts[i].width);
		texts[i] = buf_string(&decoded[i]);
	}
	/* Code with no name is the top level of its file. */
	AUTO_FREE char *name = xasprintf(
		"%s%s%s", texts[CODE_OWNER], *texts[CODE_OWNER] ? runtime->owner_separator : "",
		*texts[CODE_NAME] ? texts[CODE_NAME] : basename(texts[CODE_FILE]));
	uint32_t line = code ? runtime->line_at(code, frame->position) : 0;
	entry->value = runtime_frame_id(stacks->catalog, runtime,
					(struct source_frame){ name, texts[CODE_FILE], line });
	for (size_t i = 0; i < CODE_TEXTS; i++)
		buf_deinit(&decoded[i]);
	return entry->value;
}

struct merger {
	struct runtime_stacks *stacks;
	const struct interpreter_runtime *runtime;
	const struct record_interpreted *list;
	uint32_t taken;
};

static void add_group(struct merger *merger)
{
	const struct record_interpreted *list = merger->list;
	const char *mark = list->head.flags & INTERPRETED_WAITS_FOR_LOCK
				   ? merger->runtime->lock_mark
			   : list->head.flags & INTERPRETED_COLLECTS ? FRAME_COLLECTING
								     : NULL;
	if (mark && !merger->taken)
		vec_push(&merger->stacks->merged,
			 runtime_frame_id(merger->stacks->catalog, merger->runtime,
					  (struct source_frame){ mark, "", 0 }));
	for (bool is_last = false; !is_last && merger->taken < list->head.number;) {
		const struct interpreted_frame *frame = &list->frames[merger->taken++];
		vec_push(&merger->stacks->merged, frame_of(merger->stacks, merger->runtime, frame));
		is_last = frame->is_entry;
	}
}

static void add_all_groups(struct merger *merger)
{
	while (merger->taken < merger->list->head.number)
		add_group(merger);
}

static size_t count_evaluators(const struct native_outline *outline)
{
	size_t count = 0;
	for (size_t i = 0; i < outline->count; i++)
		count += outline->frames[i].role == NATIVE_EVALUATOR;
	return count;
}

/* A thread that was interrupted may be in an evaluator that has no frame yet, or no longer has. */
static bool has_spare_evaluator(const struct record_interpreted *list, struct user_stack native)
{
	size_t groups = 0;
	for (uint32_t i = 0; i < list->head.number; i++)
		groups += list->frames[i].is_entry || i + 1 == list->head.number;
	return native.whole && !native.in_syscall && count_evaluators(native.outline) == groups + 1;
}

/*
 * Groups for which no evaluator is found go where the interpreter was first entered. If a whole
 * stack has none, nothing tells the interpreter's callers from its callees, and all of them give
 * way.
 */
static uint32_t merge(struct merger *merger, struct user_stack native)
{
	const struct native_frame *frames = native.outline->frames;
	size_t count = native.outline->count, outermost = count;
	while (outermost && frames[outermost - 1].role == NATIVE_FOREIGN)
		outermost--;
	bool is_cut = merger->list->head.flags & INTERPRETED_CUT;
	bool skips = !is_cut && has_spare_evaluator(merger->list, native);
	bool shows_callees = !native.whole || count_evaluators(native.outline);
	merger->stacks->merged.count = 0;
	for (size_t i = 0; i < count && !(is_cut && merger->taken == merger->list->head.number);
	     i++) {
		if (frames[i].role == NATIVE_FOREIGN ||
		    (frames[i].role == NATIVE_INTERPRETER && !merger->taken && shows_callees))
			vec_push(&merger->stacks->merged, frames[i].id);
		else if (frames[i].role == NATIVE_EVALUATOR && !skips)
			add_group(merger);
		skips &= frames[i].role != NATIVE_EVALUATOR;
		if (i + 1 == outermost)
			add_all_groups(merger);
	}
	add_all_groups(merger);
	return catalog_stack(merger->stacks->catalog, merger->stacks->merged.items,
			     merger->stacks->merged.count, is_cut || !native.whole);
}

uint32_t runtime_stacks_find(struct runtime_stacks *stacks, struct user_stack native,
			     uint64_t interpreted)
{
	static struct native_outline empty;
	/* A whole stack that does not pass through the interpreter has been taken for another's. */
	if (!interpreted || (!native.outline && native.whole))
		return 0;
	struct map_entry *entry =
		bounded_slot(&stacks->stacks, interpreted, native.id * 2ULL + native.in_syscall);
	if (entry->value)
		return entry->value;
	const struct record_interpreted *list = bpf_keys_message(stacks->keys, interpreted);
	struct merger merger = { stacks, list ? runtimes_interpreter(list->head.state) : NULL,
				 .list = list };
	native.outline = native.outline ?: &empty;
	return entry->value = merger.runtime ? merge(&merger, native) : 0;
}

void runtime_stacks_renew(struct runtime_stacks *stacks)
{
	map_clear(&stacks->stacks);
	map_clear(&stacks->frames);
}
