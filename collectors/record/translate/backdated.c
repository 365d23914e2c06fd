/* Back-dated events: how the start found each target, and what a followed thread did before. */
#include "collectors/record/translate/kernel_stacks.h"
#include "collectors/record/translate/translation.h"

static uint64_t clamped(const struct translator *translator, uint64_t time_ns)
{
	return time_ns > translator->setup.start_ns ? time_ns : translator->setup.start_ns;
}

static void emit_switch(struct translator *translator, struct capture_switch event,
			uint64_t time_ns)
{
	event.flags = CAPTURE_PAST;
	translation_emit(translator,
			 &(struct capture_record){ CAPTURE_SWITCH, clamped(translator, time_ns),
						   .sched_switch = event });
}

void translate_running(struct translator *translator, struct known_thread *thread, uint64_t time_ns)
{
	emit_switch(translator, (struct capture_switch){ .next = thread->record.id, .state = 'R' },
		    time_ns);
}

static void emit_past_wake(struct translator *translator, const struct known_thread *thread,
			   const struct record_cycle *cycle)
{
	struct capture_wake event = { .wakee = thread->record.id, .flags = CAPTURE_PAST };
	if (cycle->has_stacks) {
		event.waker = threads_id_of(&translator->threads, &cycle->waker, cycle->waker_flags,
					    translator->now_ns);
		event.stacks.kernel =
			bpf_keys_kernel_stack(translator->keys, cycle->wake_stack, true);
	}
	if (!event.stacks.kernel || (cycle->wake_flags & RECORD_MAYBE_INTERRUPT))
		event.flags |= CAPTURE_WAKER_UNKNOWN;
	if (cycle->state == 'N')
		event.flags |= CAPTURE_NEW_THREAD;
	translation_emit(translator, &(struct capture_record){ CAPTURE_WAKE,
							       clamped(translator, cycle->wake_ns),
							       .wake = event });
}

static void emit_past_sleep(struct translator *translator, const struct known_thread *thread,
			    const struct record_cycle *cycle)
{
	struct capture_switch event = { .prev = thread->record.id, .state = cycle->state };
	if (cycle->has_stacks)
		event.stacks.kernel = bpf_keys_kernel_stack(translator->keys, cycle->stack, false);
	if (cycle->state != 'R' && !(thread->record.flags & CAPTURE_KERNEL_THREAD))
		event.stacks.user = user_stacks_missing(translator->user_stacks).id;
	emit_switch(translator, event, cycle->out_ns);
}

void translate_cycle(struct translator *translator, const struct channel_message *message)
{
	const struct record_earlier_cycle *past = channel_body(message);
	const struct record_cycle *cycle = &past->cycle;
	struct known_thread *thread = map_get_pointer(&translator->threads.by_key, past->key);
	if (!thread || thread->has_events)
		return;
	if (cycle->out_ns && (!cycle->in_ns || cycle->in_ns > translator->setup.start_ns)) {
		if (cycle->state != 'N')
			emit_past_sleep(translator, thread, cycle);
		if (cycle->wake_ns)
			emit_past_wake(translator, thread, cycle);
	}
	if (cycle->in_ns)
		translate_running(translator, thread, cycle->in_ns);
}

static void emit_sleeper(struct translator *translator, const struct known_thread *thread,
			 const struct sleeper *sleeper)
{
	const struct record_census *census = &sleeper->census;
	struct capture_switch event = { .prev = thread->record.id,
					.state = census->thread.head.state };
	event.stacks.kernel =
		kernel_stacks_define(translator->setup.catalog, translator->setup.kallsyms,
				     census->kernel.addresses, census->kernel.head.number, false);
	if (census->user.pc)
		translation_user_stacks(
			translator,
			user_stacks_unwind(translator->user_stacks, &sleeper->snapshot,
					   translation_space(translator, thread),
					   census->user.in_syscall, translator->now_ns),
			sleeper->interpreted, &event.stacks);
	if (census->futex) {
		translation_futex(translator, thread, census->futex, sleeper->mutex_owner, &event);
	} else if (census->object.key) {
		bpf_keys_add_object(translator->keys, &census->object);
		event.object = bpf_keys_object(translator->keys, census->object.key);
	}
	emit_switch(translator, event, sleeper->since_ns);
}

void translate_sleeper(struct translator *translator, const struct channel_message *message)
{
	struct sleeper *sleeper = *(struct sleeper *const *)channel_body(message);
	const struct record_thread *found = &sleeper->census.thread;
	struct known_thread *thread =
		map_get_pointer(&translator->threads.by_key, found->identity.key);
	bool untouched = thread && !thread->has_events && !(found->head.flags & RECORD_AFTER_LOSS);
	if (untouched && found->head.state != 'N') {
		if (found->head.state)
			emit_sleeper(translator, thread, sleeper);
		else
			translate_running(translator, thread, sleeper->since_ns);
		thread->has_events = true;
	}
	sleeper_destroy(sleeper);
}
