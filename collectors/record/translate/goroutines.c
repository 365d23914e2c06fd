/* What Go's scheduler does, and the goroutines that a census has found. */
#include <sys/param.h>

#include "collectors/record/translate/translation.h"
#include "runtimes/runtimes.h"

#define SAME(in_ring, in_file) _Static_assert((int)(in_ring) == (int)(in_file), #in_ring)
SAME(GOROUTINE_RUNS, CAPTURE_RUNS);
SAME(GOROUTINE_PARKS, CAPTURE_PARKS);
SAME(GOROUTINE_IS_WOKEN, CAPTURE_IS_WOKEN);
SAME(GOROUTINE_IS_BORN, CAPTURE_IS_BORN);
SAME(GOROUTINE_ENDS, CAPTURE_ENDS);

/* Frame pointers are not to be trusted beyond a root of Go's, or outside the program's own file. */
static uint32_t define_stack(struct translator *translator, const struct known_thread *thread,
			     const __u64 *addresses, uint32_t depth)
{
	const struct address_space *space = translation_space(translator, thread);
	const struct unwind_module *program = NULL;
	uint32_t frames[GOROUTINE_DEPTH], count = 0;
	bool is_whole = false;
	while (count < depth && !is_whole) {
		struct unwind_frame frame = { .pc = addresses[count] - (count > 0) };
		if (!code_modules_locate(translator->code, space, frame.pc, &frame.place) ||
		    !frame.place.module || (program && frame.place.module != program))
			break;
		program = frame.place.module;
		const struct rule *rule = unwind_module_rule(frame.place.module, all_runtimes,
							     frame.place.address + 1, PC_RETURN);
		frame.function = rule->function;
		is_whole = rule->kind == RULE_ROOT;
		frames[count++] = code_modules_frame(translator->code, &frame, translator->now_ns);
	}
	translator->totals.user_stacks++;
	translator->totals.whole_user_stacks += is_whole;
	return catalog_stack(translator->setup.catalog, frames, count, !is_whole);
}

static uint32_t find_stack(struct translator *translator, const struct known_thread *thread,
			   uint64_t key)
{
	uint32_t *id = bpf_keys_message_id(translator->keys, key);
	const struct record_goroutine_stack *stack = bpf_keys_message(translator->keys, key);
	if (!id) {
		translator->totals.lost_stacks++;
		return user_stacks_missing(translator->user_stacks).id;
	}
	return *id = *id ?: define_stack(translator, thread, stack->addresses, stack->head.number);
}

void translate_goroutine(struct translator *translator, const struct channel_message *message)
{
	const struct record_goroutine *from = channel_body(message);
	const struct known_thread *thread =
		map_get_pointer(&translator->threads.by_key, from->thread);
	if (!thread)
		return;
	struct capture_goroutine event = {
		from->number,
		from->head.number,
		thread->record.id,
		message->cpu,
		from->stack ? find_stack(translator, thread, from->stack) : 0,
		from->object ? bpf_keys_futex(translator->keys, from->object, false) : 0,
		from->head.flags & RECORD_DID_IO ? CAPTURE_DID_IO : 0,
	};
	translation_emit(translator,
			 &(struct capture_record){ CAPTURE_GOROUTINE, translator->now_ns,
						   .goroutine = event });
}

static const struct known_thread *
find_sibling(const struct threads *threads, const struct known_thread *thread, uint32_t inner_tid)
{
	map_foreach (entry, &threads->by_key) {
		const struct known_thread *other = entry->pointer;
		if (other->process == thread->process && other->inner_tid == inner_tid)
			return other;
	}
	return NULL;
}

void translate_found_goroutine(struct translator *translator, const struct channel_message *message)
{
	const struct goroutine_message *from = channel_body(message);
	const struct listed_goroutine *found = &from->goroutine;
	const struct known_thread *thread =
		map_get_pointer(&translator->threads.by_key, from->thread);
	if (thread && found->tid)
		thread = find_sibling(&translator->threads, thread, found->tid);
	if (!thread)
		return;
	struct capture_goroutine event = {
		.number = found->number,
		.what = found->tid ? CAPTURE_RUNS : CAPTURE_PARKS,
		.thread = thread->record.id,
		.stack = found->tid
				 ? 0
				 : define_stack(translator, thread, found->addresses, found->depth),
		.flags = CAPTURE_PAST,
	};
	translation_emit(translator,
			 &(struct capture_record){ CAPTURE_GOROUTINE,
						   MAX(from->since_ns, translator->setup.start_ns),
						   .goroutine = event });
}
