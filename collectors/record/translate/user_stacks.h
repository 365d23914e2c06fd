/*
 * Turns snapshots, and the keys of stacks that BPF has recognised, into stacks of the capture.
 *
 * A key vouches only for words of memory. What they mean depends on the mappings, so each
 * remembered stack keeps those words and is unwound from them again whenever the mappings differ:
 * after an exec, in another process, or when a library has been replaced at the same address.
 */
#pragma once

#include "collectors/record/handoff/messages.h"
#include "collectors/record/translate/code_modules.h"
#include "collectors/record/translate/stack_memo.h"

struct user_stacks;

struct user_stack {
	uint32_t id;
	bool whole;
};

struct user_stacks *user_stacks_create(struct catalog *catalog, struct code_modules *code,
				       struct memo_table table);
void user_stacks_destroy(struct user_stacks *stacks);

/* With `remember`, BPF will know this stack from now on. The snapshot must be sealed. */
struct user_stack user_stacks_unwind(struct user_stacks *stacks, const struct snapshot *snapshot,
				     const struct address_space *space, bool remember,
				     uint64_t time_ns);
struct user_stack user_stacks_recall(struct user_stacks *stacks, uint64_t key,
				     const struct address_space *space, uint64_t time_ns);
/* The stack that stands for one that could not be had. */
struct user_stack user_stacks_missing(struct user_stacks *stacks);

/* Says that no event from before `time_ns` is still to come. */
void user_stacks_tick(struct user_stacks *stacks, uint64_t time_ns);
