/*
 * Makes runtime stacks: user stacks with interpreted frames in place of the interpreter's own. Each
 * call of the evaluator runs one group of interpreted frames, and the two are paired from the leaf.
 */
#pragma once

#include "collectors/record/translate/bpf_keys.h"
#include "collectors/record/translate/user_stacks.h"

struct runtime_stacks;

struct runtime_stacks *runtime_stacks_create(struct catalog *catalog, const struct bpf_keys *keys);
void runtime_stacks_destroy(struct runtime_stacks *stacks);

/* `interpreted` is the key of a struct record_interpreted. Returns the stack's id, or 0. */
uint32_t runtime_stacks_find(struct runtime_stacks *stacks, struct user_stack native,
			     uint64_t interpreted);

/* Forgets the catalog's ids. */
void runtime_stacks_renew(struct runtime_stacks *stacks);
