#include "collectors/watch/suspects.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/intern.h"

/* A thread that runs for longer between two sleeps is not just trying again. */
#define RETRY_NS NS_PER_MS
/* A request may be known from a little before or after the first event of its socket. */
#define SAME_START_NS (5 * NS_PER_MS)

enum {
	MOST_SUSPECTS = 1024,
	DEFINITION_BYTES = 160, /* roughly what the backdrop needs for one, besides its frames */
};

/* A target thread, and its present wait with the retries that form one with it. */
struct waiter {
	uint32_t tid;
	uint64_t since_ns;             /* or 0 if it is in no wait */
	uint64_t woken_ns, resumed_ns; /* when it was woken, and got a CPU; 0 if it has yet to */
	struct capture_stacks stacks;
	uint32_t waker_stack;
	char state;
	bool is_retried, is_suspect;
	bool awaits_answer; /* the last that it did with a socket was to send on one that it
			       connected */
};

/* A connection, and the request on it. */
struct exchange {
	uint64_t since_ns; /* or 0 if there is none */
	uint32_t renewals; /* when it was last told of */
	bool is_accepted, is_answered, is_suspect;
};

static void add_suspect(struct suspects *suspects, struct suspect suspect)
{
	if (suspects->all.count < MOST_SUSPECTS)
		vec_push(&suspects->all, suspect);
}

/* Returns whether it was still on the list. */
static bool end_suspect(struct suspects *suspects, uint32_t id, bool is_wait, uint64_t end_ns)
{
	vec_foreach (suspect, &suspects->all) {
		if (suspect->id != id || !!suspect->stall.tid != is_wait || !suspect->stall.is_open)
			continue;
		suspect->stall.end_ns = end_ns;
		suspect->stall.is_open = false;
		suspect->kind = 0;
		return true;
	}
	return false;
}

/* The same sleep can be idle while it lasts, and prove not to be by how it ends. */
static void suspect_wait(struct suspects *suspects, uint32_t id, const struct waiter *waiter,
			 uint64_t now_ns, bool is_open)
{
	const uint32_t facts[] = { waiter->stacks.kernel,
				   waiter->stacks.user,
				   waiter->stacks.runtime,
				   is_open ? 0 : waiter->waker_stack,
				   waiter->state,
				   waiter->is_retried,
				   waiter->awaits_answer,
				   suspects->slow_requests > 0,
				   is_open };
	/* A long wait for a CPU is never idle, wherever the thread slept before. */
	bool is_starved =
		waiter->state == 'R' ||
		(waiter->woken_ns && now_ns >= waiter->woken_ns + suspects->limits.wait_ns);
	uint64_t kind = is_starved ? 0 : hash_bytes(facts, sizeof(facts)) >> 1;
	const struct map_entry *known = map_find(&suspects->kinds, kind);
	if (!known || known->value)
		add_suspect(suspects,
			    (struct suspect){ { waiter->since_ns, now_ns, waiter->tid, is_open },
					      id,
					      kind,
					      false });
}

static void end_wait(struct suspects *suspects, uint32_t id, struct waiter *waiter, uint64_t now_ns)
{
	uint64_t end_ns = waiter->resumed_ns ?: now_ns;
	if (waiter->since_ns && end_ns >= waiter->since_ns + suspects->limits.wait_ns &&
	    !(waiter->is_suspect && end_suspect(suspects, id, true, end_ns)))
		suspect_wait(suspects, id, waiter, end_ns, false);
	waiter->since_ns = 0;
	waiter->is_suspect = false;
}

static void take_switch_out(struct suspects *suspects, struct waiter *waiter, uint64_t now_ns,
			    const struct capture_switch *event)
{
	bool is_retry = waiter->since_ns && event->state == 'S' && waiter->state == 'S' &&
			!(event->flags & CAPTURE_DID_IO) &&
			now_ns - waiter->resumed_ns < RETRY_NS &&
			!memcmp(&waiter->stacks, &event->stacks, sizeof(event->stacks));
	if (!is_retry) {
		end_wait(suspects, event->prev, waiter, now_ns);
		waiter->since_ns = event->state == 'X' ? 0 : now_ns;
		waiter->state = event->state;
		waiter->stacks = event->stacks;
	}
	waiter->is_retried = is_retry;
	waiter->woken_ns = waiter->resumed_ns = waiter->waker_stack = 0;
}

static void take_switch(struct suspects *suspects, uint64_t now_ns,
			const struct capture_switch *event)
{
	struct waiter *prev = map_get_pointer(&suspects->threads, event->prev),
		      *next = map_get_pointer(&suspects->threads, event->next);
	if (prev)
		take_switch_out(suspects, prev, now_ns, event);
	if (next)
		next->resumed_ns = now_ns;
}

static void take_wake(struct suspects *suspects, uint64_t now_ns, const struct capture_wake *event)
{
	struct waiter *waker = map_get_pointer(&suspects->threads, event->waker),
		      *wakee = map_get_pointer(&suspects->threads, event->wakee);
	if (waker && !(event->flags & CAPTURE_PAST))
		end_wait(suspects, event->waker, waker, now_ns);
	if (wakee && !wakee->resumed_ns) {
		wakee->waker_stack = event->stacks.kernel;
		wakee->woken_ns = now_ns;
	}
}

static void take_thread(struct suspects *suspects, const struct capture_thread *stated)
{
	if (stated->role != CAPTURE_TARGET || !suspects->limits.wait_ns) {
		free(map_get_pointer(&suspects->threads, stated->id));
		map_remove(&suspects->threads, stated->id);
		return;
	}
	struct map_entry *entry = map_slot(&suspects->threads, stated->id);
	entry->pointer = entry->pointer ?: xcalloc(1, sizeof(struct waiter));
	((struct waiter *)entry->pointer)->tid = stated->tid;
}

static void take_socket(struct suspects *suspects, const struct capture_socket *stated)
{
	if (stated->side == CAPTURE_LISTENING)
		return;
	struct map_entry *entry = map_slot(&suspects->sockets, stated->number);
	struct exchange *exchange = entry->pointer =
		entry->pointer ?: xcalloc(1, sizeof(*exchange));
	exchange->is_accepted = stated->side == CAPTURE_ACCEPTED;
	exchange->renewals = suspects->renewals;
}

static void suspect_request(struct suspects *suspects, uint32_t number, struct exchange *exchange,
			    uint64_t now_ns)
{
	uint64_t limit_ns = suspects->limits.request_ns;
	if (!limit_ns || !exchange->since_ns || exchange->is_suspect ||
	    now_ns < exchange->since_ns + limit_ns)
		return;
	exchange->is_suspect = true;
	add_suspect(suspects,
		    (struct suspect){ { exchange->since_ns, now_ns, 0, !exchange->is_answered },
				      number,
				      0,
				      false });
}

static void take_socket_event(struct suspects *suspects, uint64_t now_ns,
			      const struct capture_socket_event *event)
{
	struct exchange *exchange = map_get_pointer(&suspects->sockets, event->socket);
	if (!exchange)
		return;
	bool is_send = event->what == CAPTURE_SENT;
	struct waiter *actor = is_send || event->what == CAPTURE_READ
				       ? map_get_pointer(&suspects->threads, event->thread)
				       : NULL;
	if (actor)
		actor->awaits_answer = is_send && !exchange->is_accepted;
	if (!exchange->is_accepted ||
	    (event->what == CAPTURE_OPEN && !(event->flags & CAPTURE_FROM_THE_START)))
		return;
	if (is_send) {
		if (exchange->is_suspect && !exchange->is_answered)
			exchange->is_suspect = end_suspect(suspects, event->socket, false, now_ns);
		exchange->is_answered = true;
		suspect_request(suspects, event->socket, exchange, now_ns);
	} else if (!exchange->since_ns || exchange->is_answered) {
		exchange->since_ns = now_ns;
		exchange->is_answered = exchange->is_suspect = false;
	}
}

static void take(void *context, struct capture_record *record)
{
	struct suspects *suspects = context;
	if (record->type == CAPTURE_SWITCH)
		take_switch(suspects, record->time_ns, &record->sched_switch);
	else if (record->type == CAPTURE_WAKE)
		take_wake(suspects, record->time_ns, &record->wake);
	else if (record->type == CAPTURE_SOCKET_EVENT)
		take_socket_event(suspects, record->time_ns, &record->socket_event);
	else if (record->type == CAPTURE_THREAD)
		take_thread(suspects, &record->thread);
	else if (record->type == CAPTURE_SOCKET)
		take_socket(suspects, &record->socket);
	if (!capture_schemas[record->type].timed || record->type == CAPTURE_THREAD)
		suspects->definition_bytes +=
			DEFINITION_BYTES + (record->type == CAPTURE_STACK
						    ? record->stack.count * sizeof(uint32_t)
						    : 0);
}

/* Kinds go by ids, which a renewal changes. No record tells of a socket's end, but all are renewed.
 */
static void renew(struct suspects *suspects, uint32_t renewals)
{
	suspects->renewals = renewals;
	map_clear(&suspects->kinds);
	struct map kept = { 0 };
	map_foreach (entry, &suspects->sockets) {
		struct exchange *exchange = entry->pointer;
		if (exchange->renewals + 2 > renewals)
			map_slot(&kept, entry->key)->pointer = exchange;
		else
			free(exchange);
	}
	map_deinit(&suspects->sockets);
	suspects->sockets = kept;
}

static void find_open(struct suspects *suspects, uint64_t now_ns)
{
	suspects->slow_requests = 0;
	map_foreach (entry, &suspects->sockets) {
		struct exchange *exchange = entry->pointer;
		if (!exchange->since_ns || exchange->is_answered)
			continue;
		suspect_request(suspects, entry->key, exchange, now_ns);
		uint64_t limit_ns = suspects->limits.wait_ns,
			 ns = now_ns - MIN(exchange->since_ns, now_ns);
		suspects->slow_requests += ns >= limit_ns / 2 && ns < 2 * limit_ns + NS_PER_S;
	}
	map_foreach (entry, &suspects->threads) {
		struct waiter *waiter = entry->pointer;
		if (waiter->resumed_ns && now_ns >= waiter->resumed_ns + RETRY_NS)
			end_wait(suspects, entry->key, waiter, now_ns);
		if (!waiter->since_ns || waiter->is_suspect ||
		    now_ns < waiter->since_ns + suspects->limits.wait_ns)
			continue;
		waiter->is_suspect = true;
		suspect_wait(suspects, entry->key, waiter, now_ns, true);
	}
}

void suspects_take(struct suspects *suspects, const struct chunk *chunk)
{
	if (chunk->renewals != suspects->renewals)
		renew(suspects, chunk->renewals);
	chunk_read(chunk, take, suspects);
	vec_foreach (id, &chunk->gone) {
		end_suspect(suspects, *id, true, chunk->end_ns);
		take_thread(suspects, &(struct capture_thread){ .id = *id });
	}
	find_open(suspects, chunk->end_ns);
}

static bool is_same(const struct stall *suspected, const struct stall *found)
{
	if (suspected->tid != found->tid)
		return false;
	if (found->tid)
		return found->start_ns < suspected->end_ns && suspected->start_ns < found->end_ns;
	return MAX(suspected->start_ns, found->start_ns) -
		       MIN(suspected->start_ns, found->start_ns) <
	       SAME_START_NS;
}

void suspects_judge(struct suspects *suspects, const stall_vec *stalls)
{
	size_t kept = 0;
	vec_foreach (suspect, &suspects->all) {
		const struct stall *same = NULL;
		vec_foreach (stall, stalls)
			same = !same && is_same(&suspect->stall, stall) ? stall : same;
		if (suspect->kind)
			map_slot(&suspects->kinds, suspect->kind)->value |= same != NULL;
		suspect->is_confirmed = same && same->is_open && suspect->stall.is_open;
		if (suspect->is_confirmed)
			suspects->all.items[kept++] = *suspect;
	}
	suspects->all.count = kept;
}

void suspects_deinit(struct suspects *suspects)
{
	map_foreach (entry, &suspects->threads)
		free(entry->pointer);
	map_foreach (entry, &suspects->sockets)
		free(entry->pointer);
	map_deinit(&suspects->threads);
	map_deinit(&suspects->sockets);
	map_deinit(&suspects->kinds);
	vec_deinit(&suspects->all);
}
