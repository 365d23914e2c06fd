/* Where Go's scheduler can be probed in a program, and where that keeps its goroutines. */
#pragma once

#include "bpf/runtimes/goroutine.h"
#include "elf/image.h"

/* Offsets in the runtime's structs for a goroutine and for a thread. */
struct go_layout {
	uint16_t frame_pointer, number; /* The status is the word before the number. */
	uint16_t thread_tid;
};

struct go_scheduler {
	char version[16]; /* as "Go 1.22"; empty if the file is no Go program */
	bool is_known;    /* The rest is set only then. */
	struct go_layout layout;
	uint64_t probe_offsets[GOROUTINE_STEPS]; /* in the file */
	/* These are the file's own addresses. The list of goroutines is among the variables. */
	uint64_t code_start, variables_start, variables_end;
};

struct go_scheduler go_scheduler_find(const struct elf_image *image);
