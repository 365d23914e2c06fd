/*
 * Keeps the address space of each traced process up to date, from forks, execs and new mappings.
 * For a process that was already running when it became traced, the mappings are read from /proc.
 * Every change is sent down the channel.
 */
#pragma once

#include "bpf/record/record.h"
#include "collectors/record/drain/go_programs.h"
#include "collectors/record/drain/interpreters.h"
#include "collectors/record/drain/mapped_files.h"
#include "collectors/record/drain/sideband.h"
#include "collectors/record/handoff/channel.h"

struct processes;

/* The last two are NULL if no such programs are looked for. */
struct processes *processes_create(struct mapped_files *files, struct channel *channel,
				   struct interpreters *interpreters,
				   struct go_programs *go_programs);
void processes_destroy(struct processes *processes);

/* Adds a command that is about to exec, because its first mappings come before its first event. */
void processes_expect(struct processes *processes, uint32_t pid);

void processes_on_thread(struct processes *processes, const struct record_thread *thread);
void processes_on_gone(struct processes *processes, uint64_t thread_key);
void processes_on_sideband(struct processes *processes, const struct sideband_event *event);

/* Reads every process from /proc again, after mappings were missed. */
void processes_reread(struct processes *processes);
