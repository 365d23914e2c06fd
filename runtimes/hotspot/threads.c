#include "runtimes/hotspot/threads.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/vec.h"

enum {
	MOST_THREADS = 1 << 15,
	MOST_OWNERS =
		64, /* that one search looks for, since each may take a look at every thread */
	ANONYMOUS_OWNER = 1,
	LOCK_STACK_SIZE = 8,
	FIRST_WITH_HANDLES = 16,
	/* How far into a Thread and a String their references lie. */
	THREAD_FIELDS_SIZE = 160,
	STRING_FIELDS_SIZE = 32,
};

typedef VEC(uint64_t) address_vec;

static address_vec list_threads(const struct jvm *jvm)
{
	address_vec threads = { 0 };
	uint64_t list = jvm_pointer(jvm, 0, AT_THREAD_LIST);
	vec_resize(&threads,
		   list ? MIN(jvm_number(jvm, list, LIST_LENGTH, sizeof(int)), MOST_THREADS) : 0);
	threads.count = jvm_read_some(jvm, threads.items, threads.count * sizeof(uint64_t),
				      jvm_pointer(jvm, list, LIST_THREADS)) /
			sizeof(uint64_t);
	for (uint64_t thread = list ? 0 : jvm_pointer(jvm, 0, AT_FIRST_THREAD);
	     thread && threads.count < MOST_THREADS; thread = jvm_pointer(jvm, thread, THREAD_NEXT))
		vec_push(&threads, thread);
	return threads;
}

static uint32_t tid_of(const struct jvm *jvm, uint64_t thread)
{
	return jvm_number(jvm, jvm_pointer(jvm, thread, THREAD_SYSTEM), SYSTEM_TID, sizeof(int));
}

/* A thread that took a lock without contention has only noted the object, in a short list. */
static bool has_noted(const struct jvm *jvm, uint64_t thread, uint64_t object)
{
	uint64_t stack = thread + jvm->fields[THREAD_LOCK_STACK],
		 first = stack + jvm->fields[LOCK_STACK_BASE];
	uint64_t end = thread + jvm_number(jvm, stack, LOCK_STACK_TOP, sizeof(int));
	for (uint64_t i = 0; object && i < LOCK_STACK_SIZE && first + i * sizeof(uint64_t) < end;
	     i++)
		if (jvm_word(jvm, first + i * sizeof(uint64_t)) == object)
			return true;
	return false;
}

/* An owner is a thread, a place in its stack, or from JDK 24 its number. */
static bool is_owner(const struct jvm *jvm, uint64_t thread, uint64_t owner, uint64_t monitor)
{
	if (owner == ANONYMOUS_OWNER)
		return has_noted(jvm, thread,
				 jvm_word(jvm, jvm_pointer(jvm, monitor, MONITOR_OBJECT)));
	if (jvm_has(jvm, THREAD_OWNER_ID))
		return jvm_pointer(jvm, thread, THREAD_OWNER_ID) == owner;
	return thread == owner || jvm_pointer(jvm, thread, THREAD_STACK_BASE) - owner <
					  jvm_pointer(jvm, thread, THREAD_STACK_SIZE);
}

static uint32_t find_owner(const struct jvm *jvm, const address_vec *threads, uint64_t monitor)
{
	uint64_t owner = jvm_pointer(jvm, monitor, MONITOR_OWNER);
	for (size_t i = 0; owner && i < threads->count; i++)
		if (is_owner(jvm, threads->items[i], owner, monitor))
			return tid_of(jvm, threads->items[i]);
	return 0;
}

void java_threads_find_lock_waits(void *machine, lock_wait_visitor *found, void *context)
{
	const struct jvm *jvm = machine;
	address_vec threads = list_threads(jvm);
	CLEANUP(map_deinit) struct map owners = { 0 };
	vec_foreach (thread, &threads) {
		uint64_t monitor = jvm_pointer(jvm, *thread, THREAD_MONITOR);
		if (monitor && !map_find(&owners, monitor) && owners.count < MOST_OWNERS)
			map_slot(&owners, monitor)->value = find_owner(jvm, &threads, monitor);
		uint32_t owner = monitor ? map_get(&owners, monitor) : 0,
			 waiter = owner ? tid_of(jvm, *thread) : 0;
		if (waiter != owner)
			found(context, waiter, owner);
	}
	vec_deinit(&threads);
}

/* How an object refers to another. With 4 bytes the address is compressed. */
struct references {
	size_t size;
	uint64_t base;
	unsigned shift;
};

static uint64_t follow(const struct jvm *jvm, const struct references *references, uint64_t address)
{
	uint64_t value = process_memory_number(&jvm->memory, address, references->size);
	return value ? references->base + (value << references->shift) : 0;
}

/* An array's length comes just before its bytes, after a header of one of three sizes. */
static bool read_name(const struct jvm *jvm, uint64_t array, const char *start, char *name,
		      size_t size)
{
	char bytes[40] = "";
	if (!array || jvm_read_some(jvm, bytes, sizeof(bytes), array) < sizeof(bytes))
		return false;
	for (size_t at = 12; at <= 20; at += 4) {
		uint32_t length;
		memcpy(&length, bytes + at - sizeof(length), sizeof(length));
		if (length <= strlen(start) || length >= size ||
		    strncmp(bytes + at, start, strlen(start)) != 0)
			continue;
		name[jvm_read_some(jvm, name, length, array + at)] = '\0';
		return true;
	}
	return false;
}

/*
 * The tables do not say where Java's classes keep their fields. But the name is the one string of
 * the Thread that begins as the kernel's name does.
 */
static bool find_in_object(const struct jvm *jvm, const struct references *references,
			   uint64_t object, const char *start, char *name, size_t size)
{
	for (size_t field = 8; field < THREAD_FIELDS_SIZE; field += references->size) {
		uint64_t string = follow(jvm, references, object + field);
		for (size_t at = 8; string && at < STRING_FIELDS_SIZE; at += references->size)
			if (read_name(jvm, follow(jvm, references, string + at), start, name, size))
				return true;
	}
	return false;
}

bool java_threads_find_name(void *machine, uint32_t tid, const char *start, char *name, size_t size)
{
	const struct jvm *jvm = machine;
	address_vec threads = list_threads(jvm);
	uint64_t object = 0;
	for (size_t i = threads.count; i-- && !object;)
		if (tid_of(jvm, threads.items[i]) == tid)
			object = jvm_pointer(jvm, threads.items[i], THREAD_OBJECT);
	vec_deinit(&threads);
	object = jvm->version >= FIRST_WITH_HANDLES ? jvm_word(jvm, object) : object;
	struct references compressed = { 4, jvm_pointer(jvm, 0, AT_OOP_BASE),
					 jvm_number(jvm, 0, AT_OOP_SHIFT, 1) % 8 };
	return object &&
	       (find_in_object(jvm, &compressed, object, start, name, size) ||
		find_in_object(jvm, &(struct references){ .size = 8 }, object, start, name, size));
}
