/* Reads the goroutines of a live process, a few at a time. Its memory is untrusted. */
#pragma once

#include "runtimes/go/scheduler.h"
#include "runtimes/virtual_machine.h"

struct listed_goroutine {
	uint64_t number;
	uint32_t tid;   /* of the thread that it is on, in that thread's namespace; or 0 */
	uint32_t depth; /* of its stack if it is parked, or else 0 */
	__u64 addresses[GOROUTINE_DEPTH]; /* all are returns, but the first has had 1 taken off */
};

/* Set the first three members; the rest starts as zeroes. */
struct goroutine_list {
	const struct go_scheduler *scheduler;
	struct process_memory memory;
	uint64_t bias; /* of the program's addresses */

	bool has_begun;
	uint64_t address, count, next;
};

/*
 * Returns false at the end. Otherwise `found->number` is 0 unless the goroutine is parked or on a
 * thread: any other is dead, or will soon be seen to run.
 */
bool goroutine_list_next(struct goroutine_list *list, struct listed_goroutine *found);
