#include "collectors/record/translate/threads.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

void threads_deinit(struct threads *threads)
{
	map_foreach (entry, &threads->by_key) {
		identities_leave(&threads->identities,
				 ((struct known_thread *)entry->pointer)->process);
		free(entry->pointer);
	}
	identities_deinit(&threads->identities);
	map_deinit(&threads->by_key);
	map_deinit(&threads->tid_by_inner);
}

/* Threads of the recorder's own namespace all have pid 0 here, as processes may share a mutex. */
static uint64_t inner_key(const struct known_thread *thread, uint32_t inner_tid)
{
	return map_pair(thread->inner_tid == thread->record.tid ? 0 : thread->record.pid,
			inner_tid);
}

static uint32_t flags_of(struct threads *threads, const struct record_thread *message,
			 const struct known_thread *thread)
{
	uint32_t flags = thread->record.flags & CAPTURE_COMMAND_THREAD;
	if (message->head.flags & RECORD_KERNEL_THREAD)
		flags |= CAPTURE_KERNEL_THREAD;
	if (message->head.flags & RECORD_EXECED)
		flags |= CAPTURE_AFTER_EXEC;
	if (threads->command_pid && message->identity.tid == threads->command_pid) {
		flags |= CAPTURE_COMMAND_THREAD;
		threads->command_pid = 0;
	}
	return flags;
}

struct known_thread *threads_update(struct threads *threads, const struct record_thread *message,
				    const char *whole_name, uint64_t time_ns)
{
	static const enum capture_role roles[] = { [RECORD_OUTSIDER] = CAPTURE_NAMED,
						   [RECORD_FOLLOWED] = CAPTURE_FOLLOWED,
						   [RECORD_TARGET] = CAPTURE_TARGET };
	const struct record_identity *identity = &message->identity;
	struct map_entry *entry = map_slot(&threads->by_key, identity->key);
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct known_thread));
	struct known_thread *thread = entry->pointer;
	const struct known_thread *parent = map_get_pointer(&threads->by_key, message->parent);

	thread->process = identities_join(&threads->identities, message, thread->process);

	char name[RECORD_COMM_SIZE];
	snprintf(name, sizeof(name), "%.*s", RECORD_COMM_SIZE - 1, identity->comm);
	struct capture_thread record = {
		.id = thread->record.id ?: ++threads->last_id,
		.pid = identity->pid,
		.tid = identity->tid,
		.parent = parent ? parent->record.id : thread->record.parent,
		.name = catalog_string(threads->catalog, name),
		/* Another CPU may have described it as an outsider while it was being adopted. */
		.role = roles[message->head.number] ?: thread->record.role,
		.flags = flags_of(threads, message, thread),
		.process = thread->process ? thread->process->id : 0,
	};
	/* A runtime forgets a thread a little before the kernel does. */
	record.whole_name = catalog_string(threads->catalog, whole_name)
				    ?: record.name == thread->record.name
				       ? thread->record.whole_name
				       : 0;
	if (memcmp(&record, &thread->record, sizeof(record)) != 0)
		catalog_write(threads->catalog, &(struct capture_record){ CAPTURE_THREAD, time_ns,
									  .thread = record });
	map_remove(&threads->tid_by_inner, inner_key(thread, thread->inner_tid));
	thread->record = record;
	thread->is_mentioned_only = !message->head.kind;
	thread->record.flags &= ~CAPTURE_AFTER_EXEC;
	thread->inner_tid = message->inner_tid;
	if (thread->inner_tid)
		map_slot(&threads->tid_by_inner, inner_key(thread, thread->inner_tid))->value =
			record.tid;
	return thread;
}

void threads_remove(struct threads *threads, uint64_t key)
{
	struct known_thread *thread = map_get_pointer(&threads->by_key, key);
	if (!thread)
		return;
	map_remove(&threads->tid_by_inner, inner_key(thread, thread->inner_tid));
	map_remove(&threads->by_key, key);
	identities_leave(&threads->identities, thread->process);
	catalog_tell(threads->catalog, NEWS_THREAD_GONE, thread->record.id);
	free(thread);
}

void threads_remove_mentioned_only(struct threads *threads)
{
	VEC(uint64_t) keys = { 0 };
	map_foreach (entry, &threads->by_key)
		if (((struct known_thread *)entry->pointer)->is_mentioned_only)
			vec_push(&keys, entry->key);
	vec_foreach (key, &keys)
		threads_remove(threads, *key);
	vec_deinit(&keys);
}

struct known_thread *threads_find(struct threads *threads, uint64_t key, uint64_t time_ns)
{
	if (!key)
		return NULL;
	struct known_thread *thread = map_get_pointer(&threads->by_key, key);
	if (thread)
		return thread;
	struct record_thread unknown = { .identity = { RECORD_KEY_LOST, .comm = "[unknown]" } };
	return threads_update(threads, &unknown, "", time_ns);
}

uint32_t threads_id_of(struct threads *threads, const struct record_identity *identity,
		       uint8_t flags, uint64_t time_ns)
{
	if (identity->key >= RECORD_FIRST_KEY && !map_find(&threads->by_key, identity->key))
		threads_update(
			threads,
			&(struct record_thread){ .head.flags = flags, .identity = *identity }, "",
			time_ns);
	const struct known_thread *thread = threads_find(threads, identity->key, time_ns);
	return thread ? thread->record.id : 0;
}

uint32_t threads_translate_tid(const struct threads *threads, const struct known_thread *asker,
			       uint32_t inner_tid)
{
	return map_get(&threads->tid_by_inner, inner_key(asker, inner_tid));
}
