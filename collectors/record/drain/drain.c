#include "collectors/record/drain/drain.h"

#include "collectors/record/handoff/address_space.h"

void drain_deinit(struct drain *drain)
{
	/* If the translator never started, the census's messages are still in the channel. */
	for (const struct channel_message *message; (message = channel_receive(drain->channel));)
		if (message->kind == MESSAGE_SPACE)
			address_space_release(
				((const struct space_message *)channel_body(message))->space);
	for (size_t i = drain->sleepers_sent; i < drain->sleepers.count; i++)
		sleeper_destroy(drain->sleepers.items[i]);
	vec_deinit(&drain->sleepers);
	holds_deinit(&drain->holds);
}

void drain_thread(struct drain *drain, const struct record_thread *thread)
{
	processes_on_thread(drain->processes, thread);
	channel_send(drain->channel, RECORD_THREAD, 0, thread, sizeof(*thread));
}

static uint64_t next_sleeper_ns(const struct drain *drain)
{
	if (drain->sleepers_sent == drain->sleepers.count)
		return UINT64_MAX;
	return drain->sleepers.items[drain->sleepers_sent]->read_ns;
}

static void take_sideband(struct drain *drain)
{
	const struct sideband_event *event = sideband_take(drain->sideband);
	if (event->kind != SIDEBAND_LOST) {
		processes_on_sideband(drain->processes, event);
		return;
	}
	drain->lost_mappings += event->lost;
	processes_reread(drain->processes);
}

static void send_sleeper(struct drain *drain)
{
	channel_send(drain->channel, MESSAGE_SLEEPER, 0,
		     &drain->sleepers.items[drain->sleepers_sent++], sizeof(struct sleeper *));
	if (drain->sleepers_sent == drain->sleepers.count)
		drain->sleepers_sent = drain->sleepers.count = 0;
}

/* Handles the side-band and the sleepers up to `time_ns`. Returns the time of their next item. */
static uint64_t catch_up(struct drain *drain, uint64_t time_ns)
{
	for (;;) {
		uint64_t sideband_ns = sideband_next_ns(drain->sideband);
		uint64_t sleeper_ns = next_sleeper_ns(drain);
		uint64_t next_ns = sideband_ns < sleeper_ns ? sideband_ns : sleeper_ns;
		if (next_ns > time_ns)
			return next_ns;
		if (next_ns == sideband_ns)
			take_sideband(drain);
		else
			send_sleeper(drain);
	}
}

static void forward(struct drain *drain, const struct ring_message *message)
{
	const struct record_head *head = message->head;
	size_t size = message->size;
	struct record_failed_lock numbered;
	if (head->kind == RECORD_FAILED_LOCK) {
		numbered = *(const struct record_failed_lock *)head;
		numbered.hold.number = holds_number(&drain->holds, numbered.hold);
		head = &numbered.head;
	} else if (head->kind == RECORD_THREAD)
		processes_on_thread(drain->processes, (const void *)head);
	else if (head->kind == RECORD_GONE)
		processes_on_gone(drain->processes, ((const struct record_gone *)head)->key);
	else if (head->kind == RECORD_USER_BYTES)
		size = sizeof(struct record_user_bytes) + head->number;
	else if (head->kind == RECORD_ARGUMENTS)
		size = offsetof(struct record_arguments, bytes) + head->number;
	channel_send(drain->channel, head->kind, message->cpu, head, size);
}

bool drain_until(struct drain *drain, uint64_t limit_ns)
{
	sideband_collect(drain->sideband);
	rings_begin(drain->rings, limit_ns);
	uint64_t other_ns = 0;
	bool room;
	struct ring_message message;
	while ((room = !channel_is_full(drain->channel)) && rings_next(drain->rings, &message)) {
		if (message.head->time_ns >= other_ns)
			other_ns = catch_up(drain, message.head->time_ns);
		forward(drain, &message);
	}
	uint64_t complete_ns = rings_end(drain->rings);
	if (complete_ns > drain->complete_ns)
		drain->complete_ns = complete_ns;
	catch_up(drain, drain->complete_ns);
	channel_flush(drain->channel);
	return room;
}
