/* Names for the kernel frames of critical sections. */
#pragma once

#include "base/buf.h"
#include "bpf/live/criticalstat.h"
#include "symbolize/kallsyms.h"

struct frame_namer {
	struct kallsyms *kallsyms;
	uint64_t modules_hash;
};

/* Call it after the BPF programs are loaded. */
int frame_namer_init(struct frame_namer *namer, struct error *err);
void frame_namer_deinit(struct frame_namer *namer);
/* Reads the symbols again if `event` needs modules, and those have changed. */
void frame_namer_refresh(struct frame_namer *namer, const struct section_event *event,
			 size_t tracer_frames);

/* Appends "function+0x1a" for a return address; without `offset`, "function". */
void frame_namer_add(const struct frame_namer *namer, struct buf *out, uint64_t address,
		     bool offset);
/* How many frames at the leaf end are the tracer's. */
size_t frame_namer_count_tracer(const struct frame_namer *namer, const __u64 *frames, size_t count);
