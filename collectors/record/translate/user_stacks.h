/*
 * Turns user stacks, as BPF reports them, into stacks of the capture.
 *
 * The first time that BPF meets a stack it sends a snapshot, which is unwound here. The words of
 * memory that decided the result are then taught to BPF as a memo (see translate/stack_memo.h).
 * When BPF finds the same words again, it sends only the memo's key.
 *
 * A key proves only that those words were the same. What they mean depends on the mappings, which
 * differ after an exec, in another process, or when one library has replaced another. So the words
 * are kept, and are unwound again whenever a key arrives under other mappings.
 */
#pragma once

#include "collectors/record/handoff/messages.h"
#include "collectors/record/translate/code_modules.h"
#include "collectors/record/translate/stack_memo.h"

struct user_stacks;

struct user_stack {
	uint32_t id;
	uint32_t runtime; /* the id of its runtime stack, if a virtual machine has given it one */
	bool whole, in_syscall;
	/* This is NULL unless it passes through an interpreter. It is valid until the next call. */
	struct native_outline *outline;
};

struct user_stacks *user_stacks_create(struct catalog *catalog, struct code_modules *code,
				       struct stack_memo_table table);
void user_stacks_destroy(struct user_stacks *stacks);

/* The snapshot must be sealed. With `remember`, BPF is taught to recognise this stack. */
struct user_stack user_stacks_unwind(struct user_stacks *stacks, const struct snapshot *snapshot,
				     const struct address_space *space, bool remember,
				     uint64_t time_ns);
/* Returns the stack for a memo's key. */
struct user_stack user_stacks_recall(struct user_stacks *stacks, uint64_t key,
				     const struct address_space *space, uint64_t time_ns);
/* Returns the empty, truncated stack that stands in for one that was lost. */
struct user_stack user_stacks_missing(struct user_stacks *stacks);

/* Says that no event from before `time_ns` is still to come. */
void user_stacks_tick(struct user_stacks *stacks, uint64_t time_ns);

/* Forgets the catalog's ids: each remembered stack is unwound again when it is next used. */
void user_stacks_renew(struct user_stacks *stacks);
