/* What the kernel says of a carrier is said of its goroutine. */
#include "sources/capture/goroutines/carriers.h"
#include "sources/capture/goroutines/records.h"

/* Those on a thread end with it. */
static void end_parked(struct goroutine_replay *replay, uint32_t process)
{
	map_foreach (entry, &vec_slot(&replay->programs, process)->by_number)
		if (!goroutine_of(replay, entry->value)->carrier)
			events_end(replay->events, entry->value);
}

static void redirect_thread(struct goroutine_replay *replay, struct capture_thread *stated)
{
	if (!stated->id)
		return;
	struct carrier *carrier = vec_slot(&replay->carriers, stated->id);
	carrier->thread = carrier->thread ?: carriers_add_thread(replay, stated->tid);
	if (stated->flags & CAPTURE_AFTER_EXEC && carrier->goroutine) {
		/* The goroutine that ran another program goes on as that program's thread. */
		end_parked(replay, carrier->process);
		events_end(replay->events, carrier->thread);
		uint32_t id = carriers_actor(replay, stated->id, 0);
		carriers_link(replay, carrier, 0);
		thread_of(replay, id)->flags &= ~THREAD_GOROUTINE;
		*carrier = (struct carrier){ .thread = id };
	}
	carrier->process = stated->process;
	if (carrier->is_runtimes)
		stated->role = CAPTURE_FOLLOWED;
	stated->parent =
		stated->parent == stated->id ? 0 : carriers_actor(replay, stated->parent, 0);
	stated->id = carrier->thread;
}

static void redirect_switch(struct goroutine_replay *replay, struct capture_record *record,
			    uint32_t stack)
{
	struct capture_switch *event = &record->sched_switch;
	struct carrier *prev = &replay->carriers.items[event->prev],
		       *next = &replay->carriers.items[event->next];
	prev->cpu = next->cpu = event->cpu;
	if (go_stacks_has(&replay->stacks, stack, GO_SCHEDULES))
		carriers_preempt(replay, prev, record->time_ns);
	if (vec_slot(&replay->programs, prev->process)->by_number.count)
		carriers_notice_runtimes(replay, prev, stack);
	event->prev = carriers_actor(replay, event->prev, stack);
	event->next = carriers_actor(replay, event->next, 0);
	prev->is_off_cpu = true;
	next->is_off_cpu = false;
	prev->is_polling = event->state != 'R' && go_stacks_has(&replay->stacks, stack, GO_POLLS);
	if (event->state != 'R')
		prev->poll_wake.time_ns = 0;
	if (!sleep_letter_is_dead(event->state) || !prev->thread)
		return;
	events_seen(replay->events, record->time_ns, THREAD_IDLE);
	if (thread_of(replay, prev->thread)->tid == thread_of(replay, prev->thread)->pid)
		end_parked(replay, prev->process);
	if (prev->goroutine)
		events_end(replay->events, prev->thread);
}

static void redirect_wake(struct goroutine_replay *replay, struct capture_record *record,
			  uint32_t stack)
{
	struct capture_wake *event = &record->wake;
	struct carrier *waker = &replay->carriers.items[event->waker],
		       *wakee = &replay->carriers.items[event->wakee];
	struct program *program = vec_slot(&replay->programs, waker->process);
	if (waker->goroutine && go_stacks_has(&replay->stacks, stack, GO_ENDS_PROCESS))
		program->exiter = waker->goroutine;
	if (waker->process == wakee->process && wakee->is_runtimes && !wakee->goroutine &&
	    !wakee->is_polling) {
		/* The scheduler has done that, although it may be in a goroutine's stack. */
		events_seen(replay->events, record->time_ns, THREAD_IDLE);
		event->flags |= CAPTURE_PAST;
		event->waker = waker->thread;
		event->wakee = wakee->thread;
		return;
	}
	event->waker = carriers_actor(replay, event->waker, stack);
	event->wakee = carriers_actor(replay, event->wakee, 0);
	if (wakee->is_polling && go_stacks_has(&replay->stacks, stack, GO_BRINGS_NEWS) &&
	    !go_stacks_has(&replay->stacks, stack, GO_INTERRUPTS_POLLER))
		wakee->poll_wake = (struct event_wake){ record->time_ns, event->cpu, event->flags,
							event->waker, .stack = stack };
	wakee->is_polling = false;
	/* Whichever thread is the last to go tells the parent, which has not waited for that one.
	 */
	uint32_t exiter = program->exiter ?: map_get(&program->by_number, 1);
	if (exiter && wakee->process != waker->process &&
	    go_stacks_has(&replay->stacks, stack, GO_EXITS)) {
		event->flags |= exiter == event->waker ? 0 : CAPTURE_PAST;
		event->waker = exiter;
	}
}

/* The data that a goroutine reads first is what the poller woke it for. */
static void take_read(struct goroutine_replay *replay, uint32_t id, uint32_t number)
{
	struct goroutine *goroutine = goroutine_of(replay, id);
	struct unread_data data = socket_replay_unread(replay->sockets, number);
	struct event_wake *wake = &goroutine->late_wake;
	if (goroutine->is_about_to_read && data.since_ns)
		events_set_object(replay->events, id, data.object);
	goroutine->is_about_to_read = false;
	if (!data.since_ns || data.since_ns > goroutine->late_run.time_ns)
		return;
	if (wake->end || wake->time_ns - data.since_ns > ARRIVAL_TO_WAKE_NS)
		*wake = (struct event_wake){ .flags = EVENT_BACKDATED,
					     .waker = data.sender,
					     .wakee = id,
					     .end = data.sender    ? CHAIN_END_NONE
						    : data.is_unix ? CHAIN_END_WAKER_UNKNOWN
								   : CHAIN_END_NETWORK };
	wake->time_ns = data.since_ns;
}

void goroutine_replay_redirect(struct goroutine_replay *replay, struct capture_record *record,
			       uint32_t stack)
{
	struct capture_socket_event *action = &record->socket_event;
	switch (record->type) {
	case CAPTURE_THREAD:
		redirect_thread(replay, &record->thread);
		break;
	case CAPTURE_SWITCH:
		redirect_switch(replay, record, stack);
		break;
	case CAPTURE_WAKE:
		redirect_wake(replay, record, stack);
		break;
	case CAPTURE_SAMPLE:
		if (go_stacks_has(&replay->stacks, stack, GO_SCHEDULES))
			carriers_preempt(replay, &replay->carriers.items[record->sample.thread],
					 record->time_ns);
		record->sample.thread = carriers_actor(replay, record->sample.thread, stack);
		break;
	case CAPTURE_LOST: {
		struct carrier *carrier = &replay->carriers.items[record->lost.thread];
		events_lost(replay->events, carriers_actor(replay, record->lost.thread, 0));
		carriers_link(replay, carrier, 0);
		record->lost.thread = carrier->thread;
		break;
	}
	case CAPTURE_SOCKET_EVENT:
		if (action->what == CAPTURE_READ)
			take_read(replay, replay->carriers.items[action->thread].goroutine,
				  action->socket);
		action->thread = carriers_actor(replay, action->thread, 0);
		break;
	case CAPTURE_HELD_WAIT:
		record->held_wait.thread = carriers_actor(replay, record->held_wait.thread, 0);
		break;
	case CAPTURE_THROTTLE:
		record->throttle.thread = carriers_actor(replay, record->throttle.thread, 0);
		break;
	case CAPTURE_TURN:
		record->turn.thread = carriers_actor(replay, record->turn.thread, 0);
		break;
	default:
		break;
	}
}
