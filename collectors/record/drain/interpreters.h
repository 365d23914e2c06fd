/*
 * Finds the interpreters in traced processes, and tells BPF of them. It also reads the interpreted
 * frames of the threads that a census finds asleep. Files and memory are read without privileges.
 */
#pragma once

#include "collectors/record/handoff/address_space.h"
#include "collectors/record/handoff/channel.h"
#include "collectors/record/handoff/messages.h"

struct interpreters;

/* `table` is the BPF map, mapped into memory. The arguments are borrowed. */
struct interpreters *interpreters_create(struct interpreter *table, struct record_control *control,
					 struct channel *channel);
void interpreters_destroy(struct interpreters *all);

/*
 * Call this for a process whenever its mappings or its program change, before the translator hears
 * of that. `*slot` is its hold on the table: 0 at first, and to be given up with a NULL space.
 * `jit` is its generated code or NULL, and is given the process's memory if it has a virtual
 * machine.
 */
void interpreters_update(struct interpreters *all, uint32_t *slot, uint64_t program,
			 const struct address_space *space, struct code_file *jit);

/* Adds the thread's interpreted frames, and the holder of the interpreter's lock if it waits for
 * that. */
void interpreters_read_sleeper(struct interpreters *all, struct sleeper *sleeper);

/*
 * Whether an interpreter has started lately. The next may then reach its own code within a few
 * milliseconds of an exec for which BPF does not wake the drain.
 */
bool interpreters_are_starting(const struct interpreters *all, uint64_t now_ns);
