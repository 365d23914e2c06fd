#include "symbolize/stack_times.h"

#include "trace/sleep_rules.h"

/* The wait that a thread is in, from its switch-out on. It has no stacks if there is none. */
struct open_wait {
	struct sleep_state sleep;
	uint64_t since_ns;
	struct capture_stacks stacks;
};

void stack_times_deinit(struct stack_times *times)
{
	vec_deinit(&times->stack_ns);
	vec_deinit(&times->by_thread);
}

static void add_time(struct stack_times *times, struct capture_stacks stacks, uint64_t ns)
{
	times->stack_ns.items[stacks.kernel] += ns;
	times->stack_ns.items[capture_user_stack(stacks, false)] += ns;
	times->total_ns += ns;
	times->has_runtime_stacks |= stacks.runtime;
}

static inline void end_wait(struct stack_times *times, struct open_wait *wait, uint64_t end_ns)
{
	if ((wait->stacks.kernel || wait->stacks.user) && end_ns > wait->since_ns)
		add_time(times, wait->stacks, end_ns - wait->since_ns);
	wait->stacks = (struct capture_stacks){ 0 };
}

/* Ends the thread's wait, if it has one whose switch-in was not seen. */
static inline struct open_wait *abandon_wait(struct stack_times *times, uint32_t thread)
{
	struct open_wait *wait = &times->by_thread.items[thread];
	end_wait(times, wait, sleep_known_until_ns(&wait->sleep));
	return wait;
}

static void add_switch(struct stack_times *times, const struct capture_switch *event,
		       uint64_t time_ns)
{
	if (event->prev) {
		struct open_wait *wait = abandon_wait(times, event->prev);
		sleep_switch_out(&wait->sleep, time_ns, event->state);
		wait->since_ns = time_ns;
		if (!sleep_letter_is_dead(event->state))
			wait->stacks = event->stacks;
	}
	if (event->next) {
		struct open_wait *wait = &times->by_thread.items[event->next];
		sleep_switch_in(&wait->sleep);
		end_wait(times, wait, time_ns);
	}
}

static void add_wake(struct stack_times *times, const struct capture_wake *event, uint64_t time_ns)
{
	if (!(event->flags & CAPTURE_PAST))
		sleep_seen_running(&abandon_wait(times, event->waker)->sleep);
	sleep_wake(&times->by_thread.items[event->wakee].sleep, time_ns,
		   event->waker == event->wakee);
}

/* Room is made as ids are defined, which spares every event the check. Id 0 needs room too. */
static __attribute__((noinline)) void add_definition(struct stack_times *times,
						     const struct capture_record *record)
{
	vec_slot(&times->by_thread, record->type == CAPTURE_THREAD ? record->thread.id : 0);
	vec_slot(&times->stack_ns, record->type == CAPTURE_STACK ? record->stack.id : 0);
	if (record->type == CAPTURE_INFO && record->info.sample_hz)
		times->sample_ns = NS_PER_S / record->info.sample_hz;
}

void stack_times_add(struct stack_times *times, const struct capture_record *record)
{
	if (record->type >= CAPTURE_THREAD && record->time_ns > times->last_ns)
		times->last_ns = record->time_ns;
	switch (record->type) {
	case CAPTURE_SWITCH:
		add_switch(times, &record->sched_switch, record->time_ns);
		break;
	case CAPTURE_WAKE:
		add_wake(times, &record->wake, record->time_ns);
		break;
	case CAPTURE_SAMPLE:
		sleep_seen_running(&abandon_wait(times, record->sample.thread)->sleep);
		add_time(times, record->sample.stacks, times->sample_ns);
		break;
	case CAPTURE_LOST:
		abandon_wait(times, record->lost.thread)->sleep = (struct sleep_state){ 0 };
		break;
	default:
		add_definition(times, record);
		break;
	}
}

void stack_times_finish(struct stack_times *times)
{
	vec_foreach (wait, &times->by_thread)
		end_wait(times, wait, times->last_ns);
}
