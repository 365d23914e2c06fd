#include "collectors/watch/cut.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "capture/writer.h"

enum {
	MOST_DEPTH = 16 /* of definitions that need others; a process needs its ancestors */
};

struct cutter {
	const struct window *window;
	struct capture_writer *writer; /* NULL if it is only to find what is used */
	int status;
	struct error *err;
	uint64_t start_ns;
	const struct chunk *chunk;

	/* By kind: the capture's id for each of the recording's; for a socket, its tag and more. */
	struct map used[KEPT_KINDS];
	uint32_t counts[KEPT_KINDS];
	struct map unread; /* by backdrop_alias(): the number of a socket that the backdrop left
			      with such data */
	struct map told;   /* which keys of the backdrop's `waiting` have had an event */
	unsigned depth;
	struct capture_end totals;
};

static void add_record(void *context, struct capture_record *record);

static void add_kept(struct cutter *cutter, const struct kept_record *kept)
{
	for (; kept; kept = kept->more) {
		struct capture_record record = kept->record;
		add_record(cutter, &record);
	}
}

static const struct kept_record *kept_of(const struct cutter *cutter, int kind, uint64_t key)
{
	return map_get_pointer(&cutter->window->backdrop.records[kind], key);
}

/* Defines it if need be. What the backdrop lacks becomes 0, which is none. */
static uint32_t id_in_cut(struct cutter *cutter, enum field_kind kind, uint32_t id)
{
	uint32_t known = id ? map_get(&cutter->used[kind], id) : 0;
	if (!id || known || cutter->depth == MOST_DEPTH)
		return known;
	cutter->depth++;
	add_kept(cutter, kept_of(cutter, kind, id));
	cutter->depth--;
	return map_get(&cutter->used[kind], id);
}

static void write_record(struct cutter *cutter, const struct capture_record *record)
{
	if (cutter->writer && !cutter->status)
		cutter->status = capture_write(cutter->writer, record, cutter->err);
}

/* Returns the list with the cut's ids, which the caller frees. It stops at one that is lacking. */
static uint32_t *renumber_list(struct cutter *cutter, enum field_kind kind, const uint32_t **ids,
			       uint32_t *count)
{
	uint32_t *list = xcalloc(*count + 1, sizeof(*list)), taken = 0;
	while (taken < *count &&
	       ((list[taken] = id_in_cut(cutter, kind, (*ids)[taken])) || !(*ids)[taken]))
		taken++;
	*ids = list;
	*count = taken;
	return list;
}

/* Its own id comes last, since ids must count up in the order of their definitions. */
static void renumber_and_write(struct cutter *cutter, struct capture_record *record)
{
	const struct schema *schema = &capture_schemas[record->type];
	for (uint32_t i = schema->defines; i < schema->count; i++) {
		const struct field *field = &schema->fields[i];
		if (field->kind < FIELD_NUMBER)
			FIELD_OF(uint32_t, record, field) =
				id_in_cut(cutter, field->kind, FIELD_OF(uint32_t, record, field));
	}
	uint32_t *list = NULL;
	if (record->type == CAPTURE_STACK) {
		uint32_t count = record->stack.count;
		list = renumber_list(cutter, FIELD_FRAME, &record->stack.frames,
				     &record->stack.count);
		record->stack.truncated |= record->stack.count < count;
	} else if (record->type == CAPTURE_PROCESS) {
		list = renumber_list(cutter, FIELD_STRING, &record->process.arguments,
				     &record->process.argument_count);
	}
	uint32_t *first = &FIELD_OF(uint32_t, record, schema->fields);
	enum field_kind kind = schema->fields[0].kind;
	if (schema->defines) {
		struct map_entry *entry = map_slot(&cutter->used[kind], *first);
		*first = entry->value = entry->value ?: ++cutter->counts[kind];
	}
	/* A record that is about one thing says nothing without it. */
	if (*first || kind >= FIELD_NUMBER || (record->type == CAPTURE_LOST && record->lost.count))
		write_record(cutter, record);
	free(list);
}

/* After a renewal BPF tells of each socket again, which a reader would take for a new one. */
static bool is_news(struct cutter *cutter, const struct capture_socket *socket)
{
	uint64_t ends = map_pair(socket->tag, socket->peer_port << 3 | socket->side << 1 | 1);
	struct map_entry *entry = map_slot(&cutter->used[KEPT_SOCKET], socket->number);
	bool is_known = entry->value == ends && !(socket->number & CAPTURE_SOCKET_ALIAS);
	entry->value = ends;
	return !is_known;
}

static void add_socket_if_new(struct cutter *cutter, uint32_t number)
{
	const struct kept_record *kept = kept_of(cutter, KEPT_SOCKET, number);
	if (!kept || map_find(&cutter->used[KEPT_SOCKET], number))
		return;
	is_news(cutter, &kept->record.socket);
	write_record(cutter, &kept->record);
	if (kept->has_unread)
		add_record(cutter,
			   &(struct capture_record){
				   CAPTURE_SOCKET_EVENT,
				   .socket_event = { .socket = number, .what = CAPTURE_ARRIVED } });
}

/*
 * Only the last census is at the end. If a census is the first to tell of a socket, and finds that
 * what waited there before the cut still does, it stands in for the one at a recording's start.
 */
static void prepare_socket_event(struct cutter *cutter, struct capture_socket_event *event)
{
	add_socket_if_new(cutter, event->socket);
	uint32_t alias = backdrop_alias(map_get(&cutter->used[KEPT_SOCKET], event->socket) >> 32);
	uint64_t waiting = map_get(&cutter->window->backdrop.waiting, alias);
	if (cutter->chunk != cutter->window->last)
		event->flags &= ~CAPTURE_AT_THE_END;
	if (event->what == CAPTURE_OPEN && event->count)
		add_socket_if_new(cutter, map_get(&cutter->unread, alias));
	if (!waiting || map_slot(&cutter->told, alias)->value++ || !event->count)
		return;
	if (event->what == CAPTURE_OPEN)
		event->flags |= CAPTURE_FROM_THE_START;
	if (event->what == CAPTURE_QUEUE || (event->what == CAPTURE_CONNECTION && event->count > 1))
		write_record(cutter,
			     &(struct capture_record){
				     CAPTURE_SOCKET_EVENT, cutter->start_ns,
				     .socket_event = {
					     .socket = event->socket,
					     .what = CAPTURE_QUEUE,
					     .flags = CAPTURE_FROM_THE_START,
					     .count = MIN(waiting,
							  event->count - (event->what ==
									  CAPTURE_CONNECTION)) } });
}

static void add_holders_if_new(struct cutter *cutter, uint32_t hold)
{
	if (!map_slot(&cutter->used[KEPT_HOLDER], hold)->value++)
		add_kept(cutter, kept_of(cutter, KEPT_HOLDER, hold));
}

static void add_record(void *context, struct capture_record *record)
{
	struct cutter *cutter = context;
	record->time_ns = MAX(record->time_ns, cutter->start_ns);
	switch (record->type) {
	case CAPTURE_INFO:
		return;
	case CAPTURE_SWITCH:
	case CAPTURE_WAKE:
	case CAPTURE_SAMPLE:
	case CAPTURE_GOROUTINE:
		cutter->totals.events++;
		break;
	case CAPTURE_THREAD:
		record->thread.flags &= ~CAPTURE_COMMAND_THREAD;
		break;
	case CAPTURE_LOST:
		cutter->totals.lost_events += record->lost.count;
		break;
	case CAPTURE_THROTTLE:
		if (record->throttle.from_ns)
			record->throttle.from_ns = MAX(record->throttle.from_ns, cutter->start_ns);
		break;
	case CAPTURE_HELD_WAIT:
		add_holders_if_new(cutter, record->held_wait.hold);
		break;
	case CAPTURE_SOCKET:
		add_socket_if_new(cutter, record->socket.number);
		if (!is_news(cutter, &record->socket))
			return;
		break;
	case CAPTURE_SOCKET_EVENT:
		prepare_socket_event(cutter, &record->socket_event);
		break;
	default:
		break;
	}
	renumber_and_write(cutter, record);
}

static void add_state(struct cutter *cutter, const struct kept_thread *thread)
{
	uint32_t id = thread->stated.id;
	struct capture_record in = {
		CAPTURE_SWITCH, .sched_switch = { .flags = CAPTURE_PAST, .next = id, .state = 'R' }
	};
	struct capture_record out = { CAPTURE_SWITCH, .sched_switch = thread->switch_out };
	struct capture_record wake = {
		CAPTURE_WAKE, .wake = { .flags = CAPTURE_PAST | CAPTURE_WAKER_UNKNOWN, .wakee = id }
	};
	out.sched_switch.flags = CAPTURE_PAST;
	out.sched_switch.next = 0;
	enum span_state state = sleep_settled(&thread->state);
	if (state == SPAN_RUNNING)
		add_record(cutter, &in);
	if (state == SPAN_RUNNING || state == SPAN_UNTRACED)
		return;
	add_record(cutter, &out);
	if (state == SPAN_RUNNABLE && thread->switch_out.state != 'R')
		add_record(cutter, &wake);
	if (thread->throttle.thread && !thread->throttle.to_ns)
		add_record(cutter, &(struct capture_record){ CAPTURE_THROTTLE,
							     .throttle = thread->throttle });
	if (thread->held_wait.thread)
		add_record(cutter, &(struct capture_record){ CAPTURE_HELD_WAIT,
							     .held_wait = thread->held_wait });
}

static int oldest_first(const void *left, const void *right)
{
	return COMPARE((*(const struct kept_thread *const *)left)->stated.id,
		       (*(const struct kept_thread *const *)right)->stated.id);
}

static void add_threads(struct cutter *cutter)
{
	VEC(const struct kept_thread *) threads = { 0 };
	map_foreach (entry, &cutter->window->backdrop.threads)
		vec_push(&threads, entry->pointer);
	vec_sort(&threads, oldest_first);
	vec_foreach (thread, &threads) {
		struct capture_record record = { CAPTURE_THREAD, .thread = (*thread)->stated };
		record.thread.flags &= ~CAPTURE_AFTER_EXEC;
		record.thread.parent =
			0; /* A recording that starts now would not know it either. */
		add_record(cutter, &record);
	}
	vec_foreach (thread, &threads)
		add_state(cutter, *thread);
	vec_deinit(&threads);
}

static void add_backdrop(struct cutter *cutter)
{
	const struct backdrop *backdrop = &cutter->window->backdrop;
	add_threads(cutter);
	map_foreach (entry, &backdrop->records[KEPT_SOCKET]) {
		const struct kept_record *kept = entry->pointer;
		if (kept->has_unread)
			map_slot(&cutter->unread, backdrop_alias(kept->record.socket.tag))->value =
				entry->key;
	}
	map_foreach (entry, &backdrop->records[KEPT_GOROUTINE]) {
		struct capture_record record = ((const struct kept_record *)entry->pointer)->record;
		record.time_ns = 0;
		record.goroutine.flags = CAPTURE_PAST;
		if (!map_find(&cutter->used[FIELD_THREAD], record.goroutine.thread))
			continue;
		map_slot(&cutter->used[KEPT_GOROUTINE], entry->key);
		add_record(cutter, &record);
	}
}

static void cut(struct cutter *cutter)
{
	cutter->start_ns = cutter->window->first->start_ns;
	add_backdrop(cutter);
	for (cutter->chunk = cutter->window->first; cutter->chunk;
	     cutter->chunk = cutter->chunk->next)
		chunk_read(cutter->chunk, add_record, cutter);
	write_record(cutter, &(struct capture_record){ CAPTURE_END, cutter->window->last->end_ns,
						       .end = cutter->totals });
}

static void cutter_deinit(struct cutter *cutter)
{
	for (int kind = 0; kind < KEPT_KINDS; kind++)
		map_deinit(&cutter->used[kind]);
	map_deinit(&cutter->told);
	map_deinit(&cutter->unread);
	capture_writer_destroy(cutter->writer);
}

int cut_write(const struct window *window, int fd, struct error *err)
{
	CLEANUP(cutter_deinit)
	struct cutter cutter = { window, capture_writer_create(fd, "memory", false, err),
				 .err = err };
	if (!cutter.writer)
		return -1;
	/* The clock may have been set since the recording began. */
	struct capture_record info = window->info->record;
	info.info.start_ns = window->first->start_ns;
	info.info.start_realtime_ns =
		clock_ns(CLOCK_REALTIME) - (monotonic_ns() - info.info.start_ns);
	info.info.flags &= ~CAPTURE_OF_COMMAND;
	write_record(&cutter, &info);
	cut(&cutter);
	return cutter.status ?: capture_flush(cutter.writer, err);
}

void cut_sweep_backdrop(struct window *window)
{
	CLEANUP(cutter_deinit) struct cutter cutter = { .window = window };
	cut(&cutter);
	backdrop_sweep(&window->backdrop, cutter.used, window->last->renewals);
}
