#include "collectors/record/translate/bpf_keys.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "collectors/record/translate/kernel_stacks.h"
#include "collectors/record/translate/objects.h"

enum {
	EPOCH_KEYS = 50000,
	EPOCH_SIZE = 16 << 20,
};

struct meaning {
	uint32_t id;     /* 0 until it is used */
	uint32_t detail; /* a stack's depth, an object's kind */
	__u64 data[];    /* addresses, or a name */
};

struct bpf_keys {
	struct catalog *catalog;
	const struct kallsyms *kallsyms;
	__u64 *epoch;
	uint64_t epoch_ns;
	struct map current, previous;
	size_t current_size;
	struct map futexes; /* ids, by address and kind */
	struct buf name;
};

struct bpf_keys *bpf_keys_create(struct catalog *catalog, const struct kallsyms *kallsyms,
				 __u64 *epoch)
{
	struct bpf_keys *keys = xmalloc(sizeof(*keys));
	*keys = (struct bpf_keys){ .catalog = catalog, .kallsyms = kallsyms };
	keys->epoch = epoch;
	return keys;
}

static void forget(struct map *meanings)
{
	map_foreach (entry, meanings)
		free(entry->pointer);
	map_deinit(meanings);
}

void bpf_keys_destroy(struct bpf_keys *keys)
{
	if (!keys)
		return;
	forget(&keys->current);
	forget(&keys->previous);
	map_deinit(&keys->futexes);
	buf_deinit(&keys->name);
	free(keys);
}

static void add(struct bpf_keys *keys, uint64_t key, uint32_t detail, const void *data, size_t size)
{
	struct map_entry *entry = map_slot(&keys->current, key);
	if (entry->pointer)
		return;
	struct meaning *meaning = entry->pointer = xmalloc(sizeof(*meaning) + size);
	*meaning = (struct meaning){ .detail = detail };
	memcpy(meaning->data, data, size);
	keys->current_size += size;
}

static struct meaning *find(const struct bpf_keys *keys, uint64_t key)
{
	return map_get_pointer(&keys->current, key) ?: map_get_pointer(&keys->previous, key);
}

void bpf_keys_add_kernel_stack(struct bpf_keys *keys, const struct record_kernel_stack *stack)
{
	add(keys, stack->key, stack->head.number, stack->addresses,
	    stack->head.number * sizeof(*stack->addresses));
}

void bpf_keys_add_object(struct bpf_keys *keys, const struct record_object *object)
{
	keys->name.size = 0;
	enum capture_object_kind kind = object_describe(object, &keys->name);
	const char *name = buf_string(&keys->name);
	add(keys, object->key, kind, name, strlen(name) + 1);
}

void bpf_keys_add_message(struct bpf_keys *keys, const struct record_head *message, size_t size)
{
	add(keys, *(const __u64 *)(message + 1), 0, message, size);
}

const void *bpf_keys_message(const struct bpf_keys *keys, uint64_t key)
{
	const struct meaning *meaning = find(keys, key);
	return meaning ? meaning->data : NULL;
}

uint32_t *bpf_keys_message_id(const struct bpf_keys *keys, uint64_t key)
{
	struct meaning *meaning = find(keys, key);
	return meaning ? &meaning->id : NULL;
}

uint32_t bpf_keys_kernel_stack(struct bpf_keys *keys, uint64_t key, bool of_wake)
{
	struct meaning *meaning = find(keys, key);
	if (meaning && !meaning->id)
		meaning->id = kernel_stacks_define(keys->catalog, keys->kallsyms, meaning->data,
						   meaning->detail, of_wake);
	return meaning ? meaning->id : 0;
}

uint32_t bpf_keys_object(struct bpf_keys *keys, uint64_t key)
{
	struct meaning *meaning = find(keys, key);
	if (meaning && !meaning->id)
		meaning->id = catalog_object(keys->catalog, meaning->detail, (char *)meaning->data);
	return meaning ? meaning->id : 0;
}

uint32_t bpf_keys_futex(struct bpf_keys *keys, uint64_t address, bool is_mutex)
{
	struct map_entry *entry = map_slot(&keys->futexes, address << 1 | is_mutex);
	if (!entry->value) {
		char name[24];
		snprintf(name, sizeof(name), "0x%" PRIx64, address);
		entry->value = catalog_object(
			keys->catalog, is_mutex ? CAPTURE_OBJECT_MUTEX : CAPTURE_OBJECT_FUTEX,
			name);
	}
	return entry->value;
}

void bpf_keys_tick(struct bpf_keys *keys, uint64_t time_ns)
{
	if (keys->futexes.count > EPOCH_KEYS)
		map_deinit(&keys->futexes);
	if ((keys->current.count < EPOCH_KEYS && keys->current_size < EPOCH_SIZE) ||
	    time_ns < keys->epoch_ns + NS_PER_S)
		return;
	forget(&keys->previous);
	keys->previous = keys->current;
	keys->current = (struct map){ 0 };
	keys->current_size = 0;
	__atomic_add_fetch(keys->epoch, 1, __ATOMIC_RELAXED);
	keys->epoch_ns = monotonic_ns();
}

void bpf_keys_renew(struct bpf_keys *keys)
{
	map_foreach (entry, &keys->current)
		((struct meaning *)entry->pointer)->id = 0;
	map_foreach (entry, &keys->previous)
		((struct meaning *)entry->pointer)->id = 0;
	map_deinit(&keys->futexes);
}
