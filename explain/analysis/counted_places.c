#include "explain/analysis/counted_places.h"

#include "base/alloc.h"
#include "collapse/counted_stacks.h"
#include "explain/rules/idle_line.h"
#include "trace/stack_test.h"

static struct counted_place place_of(struct folded_parts *parts, struct profile_line line)
{
	const struct profile *profile = parts->profile;
	struct folded_part part = folded_parts_first(parts, line);
	struct counted_place place = { profile->lacks_threads ? NULL : part.thread,
				       .heaviest = line };
	if (part.count + 1 < line.count)
		place.waker = profile_frame(profile, line.frames[line.count - 1]);
	part.frames -= profile->lacks_threads;
	part.count += profile->lacks_threads;
	if (part.count == 1 && strcmp(profile_frame(profile, part.frames[0]), FRAME_NO_STACK) == 0)
		part.count = 0;
	uint32_t stack = folded_parts_stack(parts, &part);
	if (profile->measure != MEASURE_OFF_CPU) {
		place.sample = sample_site_of_stack(&parts->stacks, stack);
		if (place.sample.own == place.sample.name)
			place.sample.own = NULL;
		return place;
	}
	place.sleep = *wait_sites_get(&parts->sites, stack);
	place.is_preempted = stack_has_frame(&parts->stacks, stack, "preempt_schedule*") ||
			     stack_has_frame(&parts->stacks, stack, "__cond_resched") ||
			     (stack_has_frame(&parts->stacks, stack, "exit_to_user_mode*") &&
			      !stack_has_frame(&parts->stacks, stack, "get_signal"));
	if (place.is_preempted)
		place.sleep = (struct wait_site){ 0 };
	return place;
}

static uint32_t key_of(struct interner *keys, struct buf *key, const struct counted_place *place)
{
	const char *texts[] = { place->thread,
				place->waker,
				place->sleep.label,
				place->sleep.path.call,
				place->sleep.path.callers[0],
				place->sleep.path.callers[1],
				place->sample.own,
				place->is_preempted ? "preempted" : NULL };
	key->size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		buf_add(key, texts[i] ?: "", strlen(texts[i] ?: "") + 1);
	buf_add(key, place->sample.name ?: "", place->sample.name_length);
	return intern(keys, key->data, key->size);
}

static int largest_first(const void *left, const void *right)
{
	const struct counted_place *a = left, *b = right;
	return COMPARE(b->value, a->value)
		       ?: COMPARE(a->heaviest.frames[a->heaviest.count - 1],
				  b->heaviest.frames[b->heaviest.count - 1]);
}

void counted_places_init(struct counted_places *places, const struct profile *profile,
			 const struct explain_options *options)
{
	*places = (struct counted_places){ 0 };
	folded_parts_init(&places->parts, profile);
	CLEANUP(interner_deinit) struct interner keys = { 0 };
	CLEANUP(buf_deinit) struct buf key = { 0 };
	for (uint32_t i = 0; i < profile_line_count(profile); i++) {
		struct profile_line line = profile_line(profile, i);
		if (!counted_line_passes(profile, line, options->filter))
			continue;
		if (!options->keep_idle && idle_has_line(&places->parts, line)) {
			places->idle += line.value;
			continue;
		}
		struct counted_place found = place_of(&places->parts, line);
		uint32_t id = key_of(&keys, &key, &found);
		if (id > places->ranked.count)
			vec_push(&places->ranked, found);
		struct counted_place *place = &places->ranked.items[id - 1];
		place->heaviest = line.value > place->heaviest.value ? line : place->heaviest;
		place->value += line.value;
		places->total += line.value;
	}
	vec_sort(&places->ranked, largest_first);
}

void counted_places_deinit(struct counted_places *places)
{
	folded_parts_deinit(&places->parts);
	vec_deinit(&places->ranked);
}
