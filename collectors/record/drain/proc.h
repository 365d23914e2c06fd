/* What the recorder reads of a process from /proc. Each call fails if the process has gone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "collectors/record/drain/mapping_report.h"

struct proc_facts {
	uint64_t born_realtime_ns;
	uint64_t start_stack, start_code; /* as in struct process_stat */
	uid_t owner;
};

bool proc_read_facts(uint32_t pid, struct proc_facts *facts);

size_t proc_count_own_descriptors(void);

/* Whether this process is in a time namespace whose CLOCK_MONOTONIC is not the kernel's. */
bool proc_clock_is_shifted(void);

/* Reports each executable mapping, as thread `tid` sees them. */
bool proc_read_mappings(uint32_t pid, uint32_t tid,
			void (*report)(void *context, const struct mapping_report *mapping),
			void *context);

/* The descriptor only reads, and goes on doing so for a thread that has no privileges. */
int proc_open_memory(uint32_t tid);
/* `fd` points to such a descriptor. Returns whether all of the bytes could be read. */
bool proc_read_opened_memory(void *fd, void *to, size_t size, uint64_t address);
/* Returns how many bytes of the thread's memory were read, or -1. */
ssize_t proc_read_memory(uint32_t tid, uint64_t address, void *data, size_t size);
