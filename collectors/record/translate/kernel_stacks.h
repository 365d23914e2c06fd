/* Kernel addresses as stacks of the capture, with their names saved, and as ranges for BPF. */
#pragma once

#include "bpf/record/record.h"
#include "collectors/record/translate/catalog.h"
#include "symbolize/kallsyms.h"

/* Tells BPF where interrupts enter, so that it never follows or records a bystander. */
void kernel_stacks_find_ranges(const struct kallsyms *kallsyms, struct record_control *control);

/*
 * How many frames at the leaf end of a stack are a tracepoint's call of a BPF program, and all that
 * the program has called. BPF programs have no names, and a CPU sample can land deep in a helper,
 * so these are known by the function that runs the program.
 */
size_t kernel_stacks_count_tracer_frames(const char *const *names, size_t count);

/* Leaves out the tracer's own frames, and with `of_wake` those of an interrupted bystander. */
uint32_t kernel_stacks_define(struct catalog *catalog, const struct kallsyms *kallsyms,
			      const __u64 *addresses, uint32_t count, bool of_wake);
