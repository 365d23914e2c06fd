#include "collectors/watch/backdrop.h"

#include "base/alloc.h"

/* Returns the size of what a field points to, or 0 if it is no pointer. */
static size_t size_behind(const struct capture_record *record, const struct field *field)
{
	if (field->kind == FIELD_TEXT)
		return strlen(FIELD_OF(const char *, record, field)) + 1;
	if (field->kind == FIELD_FRAME_LIST)
		return record->stack.count * sizeof(uint32_t);
	return field->kind == FIELD_ARGUMENT_LIST
		       ? record->process.argument_count * sizeof(uint32_t)
		       : 0;
}

/* No type has both a text and a list of ids, so a list comes first and is aligned. */
struct kept_record *kept_record_create(const struct capture_record *record)
{
	const struct schema *schema = &capture_schemas[record->type];
	size_t size = sizeof(struct kept_record);
	for (uint32_t i = 0; i < schema->count; i++)
		size += size_behind(record, &schema->fields[i]);
	struct kept_record *kept = xmalloc(size);
	*kept = (struct kept_record){ .record = *record };
	char *room = (char *)(kept + 1);
	for (uint32_t i = 0; i < schema->count; i++) {
		const struct field *field = &schema->fields[i];
		size = size_behind(record, field);
		if (!size)
			continue;
		FIELD_OF(void *, &kept->record, field) =
			memcpy(room, FIELD_OF(void *, record, field), size);
		room += size;
	}
	return kept;
}

static void kept_record_destroy(struct kept_record *kept)
{
	for (struct kept_record *more; kept; kept = more) {
		more = kept->more;
		free(kept);
	}
}

/* It takes the place of an earlier record with that key, and keeps what more that had. */
static struct kept_record *keep(struct backdrop *backdrop, int kind, uint64_t key,
				const struct capture_record *record)
{
	struct map_entry *entry = map_slot(&backdrop->records[kind], key);
	struct kept_record *earlier = entry->pointer, *kept = kept_record_create(record);
	kept->renewals = backdrop->renewals;
	if (earlier && kind == KEPT_HOLDER) {
		kept->more = earlier;
	} else if (earlier) {
		kept->more = earlier->more;
		kept->has_unread =
			earlier->has_unread && earlier->record.socket.tag == record->socket.tag;
		free(earlier);
	}
	return entry->pointer = kept;
}

static void keep_as_more(struct backdrop *backdrop, int kind, uint32_t id,
			 const struct capture_record *record)
{
	struct kept_record *kept = map_get_pointer(&backdrop->records[kind], id);
	if (!kept)
		return;
	free(kept->more);
	kept->more = kept_record_create(record);
}

static struct kept_thread *thread_of(const struct backdrop *backdrop, uint32_t id)
{
	return map_get_pointer(&backdrop->threads, id);
}

static void take_thread(struct backdrop *backdrop, const struct capture_thread *stated)
{
	struct map_entry *entry = map_slot(&backdrop->threads, stated->id);
	entry->pointer = entry->pointer ?: xcalloc(1, sizeof(struct kept_thread));
	((struct kept_thread *)entry->pointer)->stated = *stated;
}

static void take_switch(struct backdrop *backdrop, uint64_t time_ns,
			const struct capture_switch *event)
{
	struct kept_thread *prev = thread_of(backdrop, event->prev),
			   *next = thread_of(backdrop, event->next);
	if (prev && prev->stated.role != CAPTURE_NAMED) {
		sleep_switch_out(&prev->state, time_ns, event->state);
		prev->switch_out = *event;
		prev->throttle.thread = prev->held_wait.thread = 0;
	}
	if (next && next->stated.role != CAPTURE_NAMED)
		sleep_switch_in(&next->state);
}

static void note_running(struct backdrop *backdrop, uint32_t id)
{
	struct kept_thread *thread = thread_of(backdrop, id);
	if (thread && thread->stated.role != CAPTURE_NAMED)
		sleep_seen_running(&thread->state);
}

static void take_wake(struct backdrop *backdrop, uint64_t time_ns, const struct capture_wake *event)
{
	struct kept_thread *wakee = thread_of(backdrop, event->wakee);
	if (!(event->flags & CAPTURE_PAST))
		note_running(backdrop, event->waker);
	if (!wakee)
		return;
	if (event->flags & CAPTURE_NEW_THREAD) {
		wakee->state.now = SPAN_ASLEEP;
		wakee->switch_out = (struct capture_switch){ .prev = event->wakee, .state = 'R' };
	}
	sleep_wake(&wakee->state, time_ns, false);
}

static void take_socket_event(struct backdrop *backdrop, const struct capture_socket_event *event)
{
	struct kept_record *kept = map_get_pointer(&backdrop->records[KEPT_SOCKET], event->socket);
	if (event->what == CAPTURE_OPEN && event->flags & CAPTURE_FROM_THE_START && event->count)
		map_slot(&backdrop->waiting, event->socket)->value = 1;
	if (!kept)
		return;
	struct capture_socket *socket = &kept->record.socket;
	bool is_of_queue = event->what == CAPTURE_QUEUE || event->what == CAPTURE_CONNECTION;
	if (is_of_queue && event->count)
		map_slot(&backdrop->waiting, backdrop_alias(socket->tag))->value = event->count;
	else if (is_of_queue || event->what == CAPTURE_READ)
		map_remove(&backdrop->waiting, backdrop_alias(socket->tag));
	bool counts_bytes = socket->local_port || socket->peer_port;
	if (event->what == CAPTURE_ARRIVED)
		kept->has_unread = true;
	if (event->what == CAPTURE_READ) {
		kept->has_unread = event->flags & CAPTURE_MORE_TO_READ;
		socket->bytes_read += counts_bytes ? event->count : 0;
	}
	if (event->what == CAPTURE_SENT)
		socket->bytes_sent += counts_bytes ? event->count : 0;
}

/* It keeps the goroutine's last park or start. A wake of it is soon followed by the latter. */
static void take_goroutine(struct backdrop *backdrop, const struct capture_record *record)
{
	const struct capture_goroutine *event = &record->goroutine;
	const struct kept_thread *thread = thread_of(backdrop, event->thread);
	struct map *all = &backdrop->records[KEPT_GOROUTINE];
	uint64_t key = thread ? map_pair(thread->stated.process, event->number) : 0;
	if (!key || (event->flags & CAPTURE_PAST && map_find(all, key)))
		return;
	if (event->what == CAPTURE_PARKS || event->what == CAPTURE_RUNS) {
		keep(backdrop, KEPT_GOROUTINE, key, record);
	} else {
		free(map_get_pointer(all, key));
		map_remove(all, key);
	}
}

static void take_for_thread(struct kept_thread *thread, const struct capture_record *record)
{
	if (thread && record->type == CAPTURE_LOST)
		thread->state = (struct sleep_state){ 0 };
	else if (thread && record->type == CAPTURE_HELD_WAIT)
		thread->held_wait = record->held_wait;
	else if (thread)
		thread->throttle = record->throttle;
}

static void take(void *context, struct capture_record *record)
{
	struct backdrop *backdrop = context;
	const struct schema *schema = &capture_schemas[record->type];
	switch (record->type) {
	case CAPTURE_SWITCH:
		take_switch(backdrop, record->time_ns, &record->sched_switch);
		break;
	case CAPTURE_WAKE:
		take_wake(backdrop, record->time_ns, &record->wake);
		break;
	case CAPTURE_SAMPLE:
		note_running(backdrop, record->sample.thread);
		break;
	case CAPTURE_THREAD:
		take_thread(backdrop, &record->thread);
		break;
	case CAPTURE_LOST:
	case CAPTURE_HELD_WAIT:
	case CAPTURE_THROTTLE:
		take_for_thread(thread_of(backdrop, FIELD_OF(uint32_t, record, schema->fields)),
				record);
		break;
	case CAPTURE_SAVED_NAME:
		keep_as_more(backdrop, FIELD_FRAME, record->saved_name.frame, record);
		break;
	case CAPTURE_TITLE:
		keep_as_more(backdrop, FIELD_PROCESS, record->title.process, record);
		break;
	case CAPTURE_HOLDER:
		keep(backdrop, KEPT_HOLDER, record->holder.hold, record);
		break;
	case CAPTURE_SOCKET:
		/* A census tells of an open connection only for the end that it was taken for. */
		if (!(record->socket.number & CAPTURE_SOCKET_ALIAS) ||
		    record->socket.side == CAPTURE_LISTENING)
			keep(backdrop, KEPT_SOCKET, record->socket.number, record);
		break;
	case CAPTURE_SOCKET_EVENT:
		take_socket_event(backdrop, &record->socket_event);
		break;
	case CAPTURE_GOROUTINE:
		take_goroutine(backdrop, record);
		break;
	default:
		if (schema->defines)
			keep(backdrop, schema->fields[0].kind,
			     FIELD_OF(uint32_t, record, schema->fields), record);
	}
}

void backdrop_add(struct backdrop *backdrop, const struct chunk *chunk)
{
	backdrop->renewals = chunk->renewals;
	chunk_read(chunk, take, backdrop);
	vec_foreach (id, &chunk->gone) {
		free(thread_of(backdrop, *id));
		map_remove(&backdrop->threads, *id);
	}
}

void backdrop_sweep(struct backdrop *backdrop, const struct map *used, uint32_t renewals)
{
	for (int kind = 0; kind < KEPT_KINDS; kind++) {
		struct map kept = { 0 };
		map_foreach (entry, &backdrop->records[kind]) {
			struct kept_record *record = entry->pointer;
			uint32_t grace = kind == KEPT_SOCKET || kind == FIELD_PROCESS;
			if (kind == FIELD_CGROUP || record->renewals + grace >= renewals ||
			    map_find(&used[kind], entry->key))
				map_slot(&kept, entry->key)->pointer = record;
			else
				kept_record_destroy(record);
		}
		map_deinit(&backdrop->records[kind]);
		backdrop->records[kind] = kept;
	}
}

void backdrop_deinit(struct backdrop *backdrop)
{
	for (int kind = 0; kind < KEPT_KINDS; kind++) {
		map_foreach (entry, &backdrop->records[kind])
			kept_record_destroy(entry->pointer);
		map_deinit(&backdrop->records[kind]);
	}
	map_foreach (entry, &backdrop->threads)
		free(entry->pointer);
	map_deinit(&backdrop->threads);
	map_deinit(&backdrop->waiting);
}
