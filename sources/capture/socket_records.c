#include "sources/capture/socket_records.h"

#include <sys/param.h>

#include "base/alloc.h"

enum {
	LONGEST_QUEUE = 1 << 16, /* no more of a listener's older connections are counted */
	BULK_BYTES = 8192,
};

/* A connection in a listener's queue. */
struct entry {
	uint64_t joined_ns;
	/* It, and all after it that had joined, were still there at this time. */
	uint64_t queued_ns;
	uint32_t socket; /* or 0 if it has not been seen */
};

/* What only this file needs of a socket. */
struct detail {
	uint32_t tag, peer_port, sender;
	uint32_t address; /* its local one, as a listener's object would have it */
	uint32_t listener;
	bool has_own_number, has_events, has_actions;
	uint64_t last_ns;
	/* The rest is for a listener. */
	VEC(struct entry) queue;
	size_t older_count, older_taken; /* the first entries, which were there from the start */
	size_t left_at_end;
};

struct socket_replay {
	struct events *events;
	struct trace *trace;
	VEC(struct detail) details; /* by socket */
	VEC(uint64_t) last_ns;      /* by thread */
	struct map by_number, by_tag;
	struct map newcomers; /* from the tag of a connection to its listener and its place there */
	struct map services;  /* by object */
	struct map listeners; /* the same, for the last listener that has that address */
	/* The same, for a connection older than the recording that has had data and no action. */
	struct map first_arrivals;
};

struct socket_replay *socket_replay_create(struct events *events)
{
	struct socket_replay *replay = xcalloc(1, sizeof(*replay));
	replay->events = events;
	replay->trace = events_trace(events);
	vec_resize(&replay->details, 1);
	vec_resize(&replay->trace->sockets.by_id, 1);
	vec_resize(&replay->trace->sockets.services, 1);
	return replay;
}

static uint32_t object_of(struct socket_replay *replay, const struct capture_socket *stated,
			  enum socket_side side)
{
	bool is_unix = !stated->local_port && !stated->peer_port;
	bool is_local = side == SOCKET_LISTENING || (is_unix && side == SOCKET_ACCEPTED);
	const char *path = is_local ? stated->local : stated->peer;
	struct object_socket socket = { is_unix ? SOCKET_UNIX : SOCKET_TCP, side,
					is_local ? stated->local_port : stated->peer_port,
					!is_unix && strchr(path, ':'),
					side == SOCKET_LISTENING ? 0 : stated->peer_pid };
	return events_object(replay->events,
			     (struct trace_object){ OBJECT_SOCKET, path, .socket = socket });
}

/* The kernel soon reuses an address, and so a tag. Only a census tells of one socket twice. */
static uint32_t find_restated(struct socket_replay *replay, const struct capture_socket *stated)
{
	uint32_t id = map_get(&replay->by_tag, stated->tag);
	const struct detail *known = &replay->details.items[id];
	if (!id || known->peer_port != stated->peer_port ||
	    map_find(&replay->newcomers, stated->tag))
		return 0;
	return stated->number & CAPTURE_SOCKET_ALIAS || !known->has_own_number ? id : 0;
}

static uint32_t add_socket(struct socket_replay *replay, const struct capture_socket *stated)
{
	static const enum socket_side sides[] = { [CAPTURE_CONNECTED] = SOCKET_CONNECTED,
						  [CAPTURE_ACCEPTED] = SOCKET_ACCEPTED,
						  [CAPTURE_LISTENING] = SOCKET_LISTENING };
	uint32_t id = replay->details.count;
	struct socket socket = { .object = object_of(replay, stated, sides[stated->side]) };
	struct detail detail = { .tag = stated->tag, .peer_port = stated->peer_port };
	if (stated->side != CAPTURE_CONNECTED)
		detail.address = object_of(replay, stated, SOCKET_LISTENING);
	if (stated->side == CAPTURE_LISTENING)
		map_slot(&replay->listeners, detail.address)->value = id;
	uint64_t place =
		stated->side == CAPTURE_ACCEPTED ? map_get(&replay->newcomers, stated->tag) : 0;
	if (place) {
		detail.listener = place >> 32;
		replay->details.items[detail.listener].queue.items[(uint32_t)place].socket = id;
	}
	map_remove(&replay->newcomers, stated->tag);
	vec_push(&replay->trace->sockets.by_id, socket);
	vec_push(&replay->details, detail);
	return map_slot(&replay->by_tag, stated->tag)->value = id;
}

static void take_socket(struct socket_replay *replay, const struct capture_socket *stated)
{
	uint32_t id = find_restated(replay, stated) ?: add_socket(replay, stated);
	replay->details.items[id].has_own_number |= !(stated->number & CAPTURE_SOCKET_ALIAS);
	map_slot(&replay->by_number, stated->number)->value = id;
}

/* A connection that is older than the recording belongs to a listener that could have taken it. */
static uint32_t find_listener(struct socket_replay *replay, const struct detail *detail)
{
	uint32_t listener = detail->listener ?: map_get(&replay->listeners, detail->address);
	struct trace_object address = replay->trace->objects.items[detail->address];
	for (int ipv6 = address.socket.ipv6; !listener && address.socket.port && ipv6 < 2; ipv6++) {
		address.path = ipv6 ? "::" : "0.0.0.0";
		address.socket.ipv6 = ipv6;
		listener = map_get(&replay->listeners, events_object(replay->events, address));
	}
	return listener;
}

static void take_queue(struct socket_replay *replay, struct detail *listener, uint64_t time_ns,
		       const struct capture_socket_event *event)
{
	if (event->flags & CAPTURE_FROM_THE_START && !listener->queue.count) {
		listener->older_count = MIN(event->count, LONGEST_QUEUE);
		for (size_t i = 0; i < listener->older_count; i++)
			vec_push(&listener->queue,
				 (struct entry){ .joined_ns = replay->trace->start_ns });
	}
	size_t length = MIN(event->count, listener->queue.count);
	if (length) {
		struct entry *first = &listener->queue.items[listener->queue.count - length];
		first->queued_ns = MAX(first->queued_ns, time_ns);
	}
	if (event->flags & CAPTURE_AT_THE_END)
		listener->left_at_end = length;
}

/*
 * Data that is read though it was not seen to arrive may have waited in the queue from the start.
 */
static void take_older_connection(struct socket_replay *replay, uint32_t id)
{
	struct detail *detail = &replay->details.items[id];
	if (detail->listener || !detail->address)
		return;
	struct detail *listener = &replay->details.items[find_listener(replay, detail)];
	if (listener->older_taken == listener->older_count)
		return;
	listener->queue.items[listener->older_taken++].socket = id;
	replay->trace->sockets.by_id.items[id].unread_since_ns = replay->trace->start_ns;
}

static void take_action(struct socket_replay *replay, uint32_t id, uint64_t time_ns,
			const struct capture_socket_event *event)
{
	struct socket *socket = &replay->trace->sockets.by_id.items[id];
	struct detail *detail = &replay->details.items[id];
	uint64_t *thread_ns = vec_slot(&replay->last_ns, event->thread);
	*thread_ns = detail->last_ns = MAX(time_ns, MAX(*thread_ns, detail->last_ns));
	struct socket_action action = { *thread_ns, .socket = id, .thread = event->thread };
	if (event->what == CAPTURE_SENT) {
		action.flags =
			ACTION_IS_SEND | (event->flags & CAPTURE_FULL ? ACTION_LEFT_FULL : 0);
		action.flags |= event->count >= BULK_BYTES ? ACTION_IS_BULK : 0;
	} else {
		if (!detail->has_actions && !socket->unread_since_ns)
			take_older_connection(replay, id);
		action.flags = event->flags & CAPTURE_MORE_TO_READ ? ACTION_LEFT_MORE : 0;
		action.arrived_ns = MIN(socket->unread_since_ns, action.time_ns);
		action.sender = detail->sender;
		socket->unread_since_ns = detail->sender = 0;
	}
	detail->has_actions = true;
	if (event->thread)
		vec_push(&replay->trace->sockets.actions, action);
}

/*
 * Before Linux 6.3, the end of a read is not reported if it began before the recording. Such a read
 * is made up for when its thread next acts, since it was asleep on a socket where data then
 * arrived.
 */
static void take_unreported_read(struct socket_replay *replay, uint32_t acted_on,
				 const struct capture_socket_event *event)
{
	const struct trace *trace = replay->trace;
	const struct thread *thread = &trace->threads.items[event->thread];
	if (*vec_slot(&replay->last_ns, event->thread) || !thread->spans.count)
		return;
	size_t at_start = vec_count_while(span, &thread->spans, span->start_ns <= trace->start_ns);
	uint32_t object = span_kind(trace, &thread->spans.items[MAX(at_start, 1) - 1])->object;
	uint32_t id = map_get(&replay->first_arrivals, object);
	uint64_t arrived_ns = trace->sockets.by_id.items[id].unread_since_ns;
	bool is_reported = event->what == CAPTURE_READ &&
			   trace->sockets.by_id.items[acted_on].object == object;
	if (arrived_ns && !is_reported && !replay->details.items[id].has_actions)
		take_action(replay, id, arrived_ns,
			    &(struct capture_socket_event){ .what = CAPTURE_READ,
							    .thread = event->thread });
}

/* A socket's record has no time, so it can overtake the connection's event from another CPU. */
static void take_connection(struct socket_replay *replay, uint32_t listener, uint64_t time_ns,
			    uint32_t tag)
{
	struct detail *details = replay->details.items;
	struct entry entry = { .joined_ns = time_ns };
	uint32_t known = tag ? map_get(&replay->by_tag, tag) : 0;
	if (known && details[known].has_own_number && details[known].address &&
	    !details[known].has_events && !details[known].listener) {
		details[known].listener = listener;
		entry.socket = known;
	} else if (tag) {
		map_slot(&replay->newcomers, tag)->value =
			map_pair(listener, details[listener].queue.count);
	}
	vec_push(&details[listener].queue, entry);
}

static void take_event(struct socket_replay *replay, uint64_t time_ns,
		       const struct capture_socket_event *event)
{
	uint32_t id = map_get(&replay->by_number, event->socket);
	if (!id)
		return;
	struct socket *socket = &replay->trace->sockets.by_id.items[id];
	struct detail *detail = &replay->details.items[id];
	uint64_t start_ns = replay->trace->start_ns;
	time_ns = MAX(time_ns, start_ns);
	detail->has_events = true;
	switch (event->what) {
	case CAPTURE_ARRIVED:
		if (socket->unread_since_ns != start_ns)
			socket->unread_since_ns = time_ns;
		detail->sender = event->thread;
		if (!detail->has_actions && !detail->listener)
			map_slot(&replay->first_arrivals, socket->object)->value = id;
		break;
	case CAPTURE_CONNECTION:
		take_connection(replay, id, time_ns, event->tag);
		take_queue(replay, detail, time_ns, event);
		break;
	case CAPTURE_QUEUE:
		socket->owner = event->thread ?: socket->owner;
		take_queue(replay, detail, time_ns, event);
		break;
	case CAPTURE_OPEN:
		socket->owner = event->thread;
		socket->is_open_at_end = event->flags & CAPTURE_AT_THE_END;
		if (!event->count || event->flags & CAPTURE_FROM_THE_START)
			socket->unread_since_ns = event->count ? start_ns : 0;
		break;
	default:
		take_unreported_read(replay, id, event);
		take_action(replay, id, time_ns, event);
	}
}

void socket_replay_take(struct socket_replay *replay, const struct capture_record *record)
{
	if (record->type == CAPTURE_SOCKET)
		take_socket(replay, &record->socket);
	else
		take_event(replay, record->time_ns, &record->socket_event);
}

struct unread_data socket_replay_unread(const struct socket_replay *replay, uint32_t number)
{
	uint32_t id = map_get(&replay->by_number, number);
	const struct socket *socket = &replay->trace->sockets.by_id.items[id];
	return (struct unread_data){ socket->unread_since_ns, socket->object,
				     replay->details.items[id].sender,
				     replay->trace->objects.items[socket->object].socket.protocol ==
					     SOCKET_UNIX };
}

static uint32_t service_of(struct socket_replay *replay, uint32_t address)
{
	struct map_entry *entry = map_slot(&replay->services, address);
	if (!entry->value) {
		entry->value = replay->trace->sockets.services.count;
		vec_push(&replay->trace->sockets.services, (struct service){ .object = address });
	}
	return entry->value;
}

/*
 * A connection that nobody has accepted, and that has sent nothing, is known only from its entry.
 */
static uint32_t add_unseen(struct socket_replay *replay, uint32_t listener, bool is_older)
{
	struct sockets *sockets = &replay->trace->sockets;
	vec_push(&sockets->by_id,
		 (struct socket){ .service = sockets->by_id.items[listener].service,
				  .unread_since_ns = is_older ? replay->trace->start_ns : 0 });
	return sockets->by_id.count - 1;
}

static void finish_queue(struct socket_replay *replay, uint32_t id)
{
	struct sockets *sockets = &replay->trace->sockets;
	struct detail *listener = &replay->details.items[id];
	uint64_t queued_ns = 0;
	for (size_t i = 0; i < listener->queue.count; i++) {
		struct entry entry = listener->queue.items[i];
		bool is_left = i + listener->left_at_end >= listener->queue.count;
		queued_ns = MAX(queued_ns, entry.queued_ns);
		if (!entry.socket && is_left)
			entry.socket = add_unseen(replay, id, i < listener->older_count);
		if (!entry.socket)
			continue;
		struct socket *socket = &sockets->by_id.items[entry.socket];
		socket->connected_ns = entry.joined_ns;
		socket->unaccepted_ns = is_left ? replay->trace->end_ns : queued_ns;
		socket->is_open_at_end |= is_left;
		socket->owner = socket->owner ?: sockets->by_id.items[id].owner;
	}
	vec_deinit(&listener->queue);
}

void socket_replay_finish(struct socket_replay *replay)
{
	if (!replay)
		return;
	for (uint32_t id = 1; id < replay->details.count; id++) {
		const struct detail *detail = &replay->details.items[id];
		uint32_t listener = detail->address ? find_listener(replay, detail) : 0;
		if (detail->address)
			replay->trace->sockets.by_id.items[id].service =
				service_of(replay, replay->details.items[listener ?: id].address);
	}
	for (uint32_t id = 1; id < replay->details.count; id++)
		finish_queue(replay, id);
	vec_deinit(&replay->details);
	vec_deinit(&replay->last_ns);
	struct map *maps[] = { &replay->by_number, &replay->by_tag,    &replay->newcomers,
			       &replay->services,  &replay->listeners, &replay->first_arrivals };
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_deinit(maps[i]);
	free(replay);
}
