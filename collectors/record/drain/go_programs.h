/*
 * Puts probes on the scheduler of each Go program among the targets, and then takes a census of the
 * goroutines that it already has. Files and memory are read without privileges.
 */
#pragma once

#include <bpf/libbpf.h>

#include "bpf/record/record.h"
#include "collectors/record/handoff/channel.h"

struct go_programs;

/* The arguments are borrowed. All the functions below take NULL too, and then do nothing. */
struct go_programs *go_programs_create(const struct bpf_program *probe, struct channel *channel);
/* Returns once all probes are gone. */
void go_programs_destroy(struct go_programs *all);

/* Call this for each message about a thread, and the next one when its process has ended. */
void go_programs_on_thread(struct go_programs *all, const struct record_thread *thread);
void go_programs_on_exit(struct go_programs *all, uint32_t pid);

/* Reads some more goroutines. Returns whether any may be left to read. */
bool go_programs_read_some(struct go_programs *all);
/* Sends those. Call it after all events from before they were read have been sent. */
void go_programs_send_found(struct go_programs *all);
