/* The recorder's BPF programs, loaded and attached, with the memory that they share. */
#pragma once

#include "bpf/runtimes/interpreter.h"
#include "collectors/record/drain/rings.h"
#include "collectors/record/options.h"
#include "collectors/record/socket_probes.h"
#include "collectors/record/translate/stack_memo.h"
#include "symbolize/kallsyms.h"

struct probes {
	struct record_bpf *skeleton;
	struct target target;
	struct kallsyms *kallsyms;
	uint32_t cpus; /* that the machine could have */
	struct rings *rings;
	struct record_control *control;
	struct record_counters *counters; /* by CPU */
	struct stack_memo_table memos;
	struct interpreter *interpreters; /* NULL unless interpreted frames are wanted */
	int census_fd, sample_program_fd;
	/* These are for options.culprits: the iterator over open files, and two maps. */
	int find_holders_fd, wanted_fd, polled_files_fd;
	const struct bpf_program *goroutine_probe; /* or NULL */
	enum socket_source sockets;
	int find_sockets_fd; /* or 0 if sockets are not watched */
};

/* Nothing is recorded until control->recording is set. Call probes_deinit() after a failure too. */
int probes_init(struct probes *probes, const struct session_options *options, struct error *err);
void probes_deinit(struct probes *probes);

bool probes_target_has_ended(const struct probes *probes);
/* Events that found no room in a ring, or whose program the kernel skipped. */
uint64_t probes_lost_events(const struct probes *probes);
/* The part of the lost events for which the kernel did not run a program. */
uint64_t probes_skipped_runs(const struct probes *probes);
/* Remembered kernel stacks that a walk has since proved wrong. */
uint64_t probes_wrong_kernel_stacks(const struct probes *probes);
