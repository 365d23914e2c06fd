#include "sources/capture/goroutines/carriers.h"

uint32_t carriers_add_thread(struct goroutine_replay *replay, uint32_t tid)
{
	uint32_t id = events_add_thread(replay->events, tid);
	vec_slot(&replay->goroutines, id);
	return id;
}

void carriers_run_late(struct goroutine_replay *replay, uint32_t id)
{
	struct goroutine *goroutine = goroutine_of(replay, id);
	if (!goroutine->late_run.time_ns)
		return;
	events_wake(replay->events, &goroutine->late_wake);
	events_switch(replay->events, &goroutine->late_run);
	goroutine->late_run.time_ns = 0;
}

void carriers_take_name(struct goroutine_replay *replay, uint32_t id, uint32_t stack)
{
	struct goroutine *goroutine = goroutine_of(replay, id);
	const char *text = goroutine->has_name ? NULL : go_stacks_entry(&replay->stacks, stack);
	if (!text)
		return;
	uint32_t name = events_name(replay->events, text, strlen(text));
	events_rename_from_start(replay->events, id, name);
	goroutine->has_name = true;
	if (goroutine->birth_stack)
		map_slot(&replay->names_by_birth, goroutine->birth_stack)->value = name;
}

uint32_t carriers_actor(struct goroutine_replay *replay, uint32_t thread, uint32_t stack)
{
	const struct carrier *carrier = &replay->carriers.items[thread];
	if (!carrier->goroutine)
		return carrier->thread;
	carriers_take_name(replay, carrier->goroutine, stack);
	carriers_run_late(replay, carrier->goroutine);
	return carrier->goroutine;
}

void carriers_link(struct goroutine_replay *replay, struct carrier *carrier, uint32_t id)
{
	goroutine_of(replay, carrier->goroutine)->carrier = 0;
	carrier->goroutine = id;
	if (!id)
		return;
	goroutine_of(replay, id)->carrier = carrier - replay->carriers.items;
	goroutine_of(replay, id)->park_stack = 0;
	carrier->has_carried = carrier->is_runtimes = true;
	events_stop_targeting(replay->events, carrier->thread);
}

void carriers_notice_runtimes(struct goroutine_replay *replay, struct carrier *carrier,
			      uint32_t stack)
{
	if (!go_stacks_has(&replay->stacks, stack, GO_SCHEDULES) &&
	    !go_stacks_has(&replay->stacks, stack, GO_KEEPS_HOUSE))
		return;
	carrier->is_runtimes = true;
	events_stop_targeting(replay->events, carrier->thread);
}

void carriers_dismount(struct goroutine_replay *replay, struct carrier *carrier,
		       struct event_switch event)
{
	if (!carrier->goroutine)
		return;
	event.prev = carriers_actor(replay, carrier - replay->carriers.items, event.stack);
	event.next = carrier->thread;
	event.cpu = carrier->cpu;
	if (!carrier->is_off_cpu)
		events_switch(replay->events, &event);
	carriers_link(replay, carrier, 0);
}

void carriers_preempt(struct goroutine_replay *replay, struct carrier *carrier, uint64_t time_ns)
{
	carriers_dismount(replay, carrier, (struct event_switch){ time_ns, .state = 'R' });
}

static void hold_back_run(struct goroutine_replay *replay, const struct carrier *carrier,
			  uint32_t id, uint64_t time_ns)
{
	struct goroutine *goroutine = goroutine_of(replay, id);
	goroutine->late_run =
		(struct event_switch){ time_ns, carrier->cpu, EVENT_LATE, THREAD_IDLE, .next = id };
	goroutine->late_wake = carrier->poll_wake;
	if (!carrier->poll_wake.time_ns)
		goroutine->late_wake =
			(struct event_wake){ time_ns, .end = go_stacks_has(&replay->stacks,
									   goroutine->park_stack,
									   GO_USES_NETWORK)
								     ? CHAIN_END_NETWORK
								     : CHAIN_END_WAKER_UNKNOWN };
	goroutine->late_wake.flags |= EVENT_BACKDATED;
	goroutine->late_wake.wakee = id;
}

void carriers_mount(struct goroutine_replay *replay, struct carrier *carrier, uint32_t id,
		    uint64_t time_ns)
{
	struct goroutine *goroutine = goroutine_of(replay, id);
	carriers_preempt(replay, &replay->carriers.items[goroutine->carrier], time_ns);
	carriers_preempt(replay, carrier, time_ns);
	bool is_late = go_stacks_has(&replay->stacks, goroutine->park_stack, GO_AWAITS_POLLER);
	goroutine->is_about_to_read |= is_late;
	if (is_late)
		hold_back_run(replay, carrier, id, time_ns);
	carrier->poll_wake.time_ns = 0;
	carriers_link(replay, carrier, id);
	events_switch(replay->events,
		      &(struct event_switch){ time_ns, carrier->cpu, .prev = carrier->thread,
					      .next = is_late ? THREAD_IDLE : id, .state = 'R' });
	events_lost(replay->events, carrier->thread);
}
