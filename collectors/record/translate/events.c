/* Switches, wakes and samples, as they happen. */
#include "collectors/record/translate/translation.h"

void translation_emit(struct translator *translator, const struct capture_record *event)
{
	translator->totals.events++;
	catalog_write(translator->setup.catalog, event);
}

void translation_user_stacks(struct translator *translator, struct user_stack native,
			     uint64_t interpreted, struct capture_stacks *stacks)
{
	translator->totals.user_stacks++;
	translator->totals.whole_user_stacks += native.whole;
	stacks->user = native.id;
	stacks->runtime =
		native.runtime
			?: runtime_stacks_find(translator->runtime_stacks, native, interpreted);
}

const struct address_space *translation_space(const struct translator *translator,
					      const struct known_thread *thread)
{
	return map_get_pointer(&translator->spaces, thread->record.pid) ?: translator->empty_space;
}

void translation_futex(struct translator *translator, const struct known_thread *sleeper,
		       uint64_t address, uint32_t owner, struct capture_switch *event)
{
	if (owner)
		event->owner_tid = threads_translate_tid(&translator->threads, sleeper, owner);
	event->object = bpf_keys_futex(translator->keys, address, event->owner_tid);
}

static struct user_stack find_user_stack(struct translator *translator,
					 const struct channel_message *message,
					 const struct known_thread *thread, uint64_t key)
{
	const struct record_head *head = channel_body(message);
	const struct address_space *space = translation_space(translator, thread);
	if (key >= RECORD_FIRST_KEY)
		return user_stacks_recall(translator->user_stacks, key, space, translator->now_ns);
	if (key == RECORD_KEY_LOST) {
		translator->totals.lost_stacks++;
		return user_stacks_missing(translator->user_stacks);
	}
	struct snapshot *snapshot = vec_slot(&translator->snapshots, message->cpu);
	snapshot_seal(snapshot);
	/* Where a thread is interrupted in its own code, it will hardly be again. */
	bool recurs =
		snapshot->user.in_syscall || (head->kind != RECORD_SAMPLE && head->state != 'R');
	return user_stacks_unwind(translator->user_stacks, snapshot, space, recurs,
				  translator->now_ns);
}

static struct capture_stacks find_stacks(struct translator *translator,
					 const struct channel_message *message,
					 const struct known_thread *thread,
					 const struct record_stacks *keys)
{
	struct capture_stacks stacks = { 0 };
	if (keys->kernel == RECORD_KEY_LOST)
		translator->totals.lost_stacks++;
	else if (keys->kernel)
		stacks.kernel = bpf_keys_kernel_stack(translator->keys, keys->kernel,
						      message->kind == RECORD_WAKE);
	if (keys->user && thread)
		translation_user_stacks(translator,
					find_user_stack(translator, message, thread, keys->user),
					keys->interpreted, &stacks);
	return stacks;
}

/* The thread that an event names, whose timeline has now begun if it is traced. */
static struct known_thread *take_part(struct translator *translator, uint64_t key, uint32_t *id)
{
	struct known_thread *thread = threads_find(&translator->threads, key, translator->now_ns);
	if (thread) {
		*id = thread->record.id;
		thread->has_events |= thread->record.role != CAPTURE_NAMED;
	}
	return thread;
}

void translate_switch(struct translator *translator, const struct channel_message *message)
{
	const struct record_switch *from = channel_body(message);
	struct capture_switch event = { .cpu = message->cpu, .state = from->head.state };
	const struct known_thread *prev = take_part(translator, from->prev, &event.prev);
	take_part(translator, from->next, &event.next);
	if (prev && prev->process)
		prev->process->has_run = true;
	if (from->head.flags & RECORD_DID_IO)
		event.flags |= CAPTURE_DID_IO;
	event.stacks = find_stacks(translator, message, prev, &from->stacks);
	if (from->head.flags & RECORD_ON_FUTEX)
		translation_futex(translator, prev, from->object, from->head.number, &event);
	else if (from->object)
		event.object = bpf_keys_object(translator->keys, from->object);
	translation_emit(translator, &(struct capture_record){ CAPTURE_SWITCH, translator->now_ns,
							       .sched_switch = event });
}

void translate_wake(struct translator *translator, const struct channel_message *message)
{
	const struct record_wake *from = channel_body(message);
	struct capture_wake event = { .cpu = message->cpu };
	const struct known_thread *waker = take_part(translator, from->thread, &event.waker);
	take_part(translator, from->wakee, &event.wakee);
	event.stacks = find_stacks(translator, message, waker, &from->stacks);
	if (from->head.flags & RECORD_NEW_THREAD)
		event.flags |= CAPTURE_NEW_THREAD;
	if (from->head.flags & RECORD_MAYBE_INTERRUPT)
		event.flags |= CAPTURE_WAKER_UNKNOWN;
	translation_emit(translator, &(struct capture_record){ CAPTURE_WAKE, translator->now_ns,
							       .wake = event });
}

void translate_sample(struct translator *translator, const struct channel_message *message)
{
	const struct record_wake *from = channel_body(message);
	struct capture_sample event = { .cpu = message->cpu };
	const struct known_thread *thread = take_part(translator, from->thread, &event.thread);
	event.stacks = find_stacks(translator, message, thread, &from->stacks);
	translation_emit(translator, &(struct capture_record){ CAPTURE_SAMPLE, translator->now_ns,
							       .sample = event });
}
