/*
 * What the keys of kernel stacks, objects and interpreted code stand for. BPF sends each meaning
 * once, so they must be kept; but only those that an event uses reach the capture, and none from
 * threads that are never followed. When there are too many, a new epoch has BPF send those in use
 * again, and the epoch before the last is forgotten.
 */
#pragma once

#include "bpf/record/record.h"
#include "collectors/record/translate/catalog.h"
#include "symbolize/kallsyms.h"

struct bpf_keys;

struct bpf_keys *bpf_keys_create(struct catalog *catalog, const struct kallsyms *kallsyms,
				 __u64 *epoch);
void bpf_keys_destroy(struct bpf_keys *keys);

void bpf_keys_add_kernel_stack(struct bpf_keys *keys, const struct record_kernel_stack *stack);
void bpf_keys_add_object(struct bpf_keys *keys, const struct record_object *object);
/* Keeps a whole message, whose key follows its head. */
void bpf_keys_add_message(struct bpf_keys *keys, const struct record_head *message, size_t size);

/* Returns NULL for a key that is not known. The result is valid until the next tick. */
const void *bpf_keys_message(const struct bpf_keys *keys, uint64_t key);
/* The same for a place to keep the id that the message gets in the capture, which is 0 at first. */
uint32_t *bpf_keys_message_id(const struct bpf_keys *keys, uint64_t key);

/* Ids in the capture; 0 for a key that is not known. */
uint32_t bpf_keys_kernel_stack(struct bpf_keys *keys, uint64_t key, bool of_wake);
uint32_t bpf_keys_object(struct bpf_keys *keys, uint64_t key);
uint32_t bpf_keys_futex(struct bpf_keys *keys, uint64_t address, bool is_mutex);

/* Says that no event from before `time_ns` is still to come. */
void bpf_keys_tick(struct bpf_keys *keys, uint64_t time_ns);

/* Forgets the catalog's ids, but not what the keys mean. */
void bpf_keys_renew(struct bpf_keys *keys);
