#include "sources/capture/goroutines/records.h"

#include "base/alloc.h"
#include "sources/capture/goroutines/carriers.h"

struct goroutine_replay *goroutine_replay_create(struct events *events,
						 struct socket_replay *sockets)
{
	struct goroutine_replay *replay = xmalloc(sizeof(*replay));
	struct trace *trace = events_trace(events);
	*replay = (struct goroutine_replay){ events, trace, sockets,
					     .stacks.stacks = &trace->stacks };
	vec_resize(&replay->carriers, 1);
	vec_resize(&replay->goroutines, 1);
	return replay;
}

/* Adds a thread to the process of `sibling`, under its name. */
static uint32_t add_sibling(struct goroutine_replay *replay, const struct carrier *sibling)
{
	uint32_t id = carriers_add_thread(replay, thread_of(replay, sibling->thread)->tid);
	thread_of(replay, id)->pid = thread_of(replay, sibling->thread)->pid;
	events_rename(replay->events, id, thread_of(replay, sibling->thread)->name);
	events_set_process(replay->events, id, sibling->process);
	return id;
}

/* Returns the first thread of a carrier's process if that began during the recording; or NULL. */
static struct carrier *find_newborn(struct goroutine_replay *replay, const struct carrier *sibling)
{
	for (size_t i = replay->carriers.count; --i;) {
		struct carrier *carrier = &replay->carriers.items[i];
		const struct thread *thread = thread_of(replay, carrier->thread);
		if (carrier->process == sibling->process && thread->tid == thread->pid)
			return thread->parent || thread->processes.count > 1 ||
					       carrier->thread == replay->trace->command_thread
				       ? carrier
				       : NULL;
	}
	return NULL;
}

/*
 * A goroutine that is first seen on a thread has been there all along, and takes that timeline
 * over. The main goroutine takes over that of a new process, so that a chain leads back to its
 * start.
 */
static uint32_t add_goroutine(struct goroutine_replay *replay, struct carrier *carrier,
			      uint64_t number, bool is_on_it)
{
	bool inherits = is_on_it && !carrier->has_carried;
	struct carrier *newborn = inherits || number == 1 ? find_newborn(replay, carrier) : NULL;
	struct carrier *donor = number == 1 && newborn           ? newborn
				: inherits && carrier != newborn ? carrier
								 : NULL;
	uint32_t id = add_sibling(replay, donor ?: carrier);
	if (donor) {
		uint32_t fresh = id;
		id = donor->thread;
		donor->thread = fresh;
		events_set_role(replay->events, fresh, ROLE_FOLLOWED);
		events_set_role(replay->events, id, ROLE_TARGET);
	}
	thread_of(replay, id)->tid = number;
	thread_of(replay, id)->flags |= THREAD_GOROUTINE;
	const char *name = number == 1 ? GO_MAIN_FUNCTION : "goroutine";
	goroutine_of(replay, id)->has_name = number == 1;
	(donor && donor == newborn ? events_rename : events_rename_from_start)(
		replay->events, id, events_name(replay->events, name, strlen(name)));
	if (donor == carrier && inherits) {
		carriers_link(replay, carrier, id);
		carriers_take_name(replay, id, events_present_stack(replay->events, id));
	} else if (donor) {
		events_lost(replay->events, id);
	}
	return id;
}

static void take_wake(struct goroutine_replay *replay, const struct capture_record *record,
		      uint32_t id, uint32_t stack)
{
	struct goroutine *goroutine = goroutine_of(replay, id);
	struct event_wake wake = { record->time_ns, record->goroutine.cpu, .wakee = id };
	if (go_stacks_has(&replay->stacks, stack, GO_RUNS_TIMER)) {
		wake.end = CHAIN_END_TIMER;
	} else {
		wake.waker = carriers_actor(replay, record->goroutine.thread, stack);
		wake.stack = stack;
	}
	if (record->goroutine.what == CAPTURE_IS_BORN) {
		uint32_t name = map_get(&replay->names_by_birth, stack);
		if (name && !goroutine->has_name)
			events_rename_from_start(replay->events, id, name);
		goroutine->birth_stack = stack;
		wake.flags = EVENT_NEW_THREAD;
	}
	goroutine->park_stack = 0;
	if (!goroutine->carrier)
		events_wake(replay->events, &wake);
}

void goroutine_replay_take(struct goroutine_replay *replay, const struct capture_record *record,
			   uint32_t stack, uint32_t object)
{
	const struct capture_goroutine *event = &record->goroutine;
	struct carrier *carrier = &replay->carriers.items[event->thread];
	struct map *by_number = &vec_slot(&replay->programs, carrier->process)->by_number;
	uint32_t id = map_get(by_number, event->number);
	bool is_past = event->flags & CAPTURE_PAST,
	     leaves = !is_past && (event->what == CAPTURE_PARKS || event->what == CAPTURE_ENDS);
	if (!event->thread || (is_past && id))
		return;
	for (size_t i = 1; !by_number->count && i < replay->carriers.count; i++) {
		struct carrier *sibling = &replay->carriers.items[i];
		if (sibling->process == carrier->process)
			carriers_notice_runtimes(
				replay, sibling,
				events_present_stack(replay->events, sibling->thread));
	}
	if (!id)
		id = map_slot(by_number, event->number)->value =
			add_goroutine(replay, carrier, event->number,
				      leaves || (is_past && event->what == CAPTURE_RUNS));
	struct event_switch out = {
		record->time_ns, .flags = event->flags & (EVENT_BACKDATED | EVENT_DID_IO),
		.prev = id,      .state = event->what == CAPTURE_ENDS ? 'X' : 'S',
		.stack = stack,  .object = object
	};
	/* The locks of timers and of the poller tell nothing. */
	if (go_stacks_has(&replay->stacks, stack, GO_SLEEPS) ||
	    go_stacks_has(&replay->stacks, stack, GO_AWAITS_POLLER))
		out.object = 0;
	if (is_past && event->what == CAPTURE_PARKS) {
		carriers_take_name(replay, id, stack);
		events_switch(replay->events, &out);
		goroutine_of(replay, id)->park_stack = stack;
		return;
	}
	if (is_past) {
		if (!carrier->goroutine && !carrier->is_off_cpu)
			carriers_mount(replay, carrier, id, record->time_ns);
		else if (!carrier->goroutine)
			carriers_link(replay, carrier, id);
		return;
	}
	carrier->cpu = event->cpu;
	carrier->is_off_cpu = false;
	if (event->what == CAPTURE_RUNS) {
		carriers_mount(replay, carrier, id, record->time_ns);
	} else if (!leaves) {
		take_wake(replay, record, id, stack);
	} else {
		if (carrier->goroutine != id) {
			/* An iterator's coroutines trade places with no help from the scheduler. */
			events_lost(replay->events, carriers_actor(replay, event->thread, 0));
			carriers_link(replay,
				      &replay->carriers.items[goroutine_of(replay, id)->carrier],
				      0);
			carriers_link(replay, carrier, id);
		}
		carriers_dismount(replay, carrier, out);
		goroutine_of(replay, id)->is_about_to_read = false;
		goroutine_of(replay, id)->park_stack = stack;
	}
}

void goroutine_replay_finish(struct goroutine_replay *replay)
{
	if (!replay)
		return;
	vec_foreach (carrier, &replay->carriers)
		carriers_run_late(replay, carrier->goroutine);
	vec_foreach (program, &replay->programs)
		map_deinit(&program->by_number);
	go_stacks_deinit(&replay->stacks);
	vec_deinit(&replay->carriers);
	vec_deinit(&replay->goroutines);
	vec_deinit(&replay->programs);
	map_deinit(&replay->names_by_birth);
	free(replay);
}
