/*
 * Getting BPF programs into the kernel, with errors that name the fix.
 *
 *	loader_init(&loader, err);
 *	skeleton = NAME_bpf__open();	if NULL: loader_error("open the BPF programs", err)
 *	loader_load(&loader, skeleton->skeleton, err);
 *	loader_attach(skeleton->skeleton, err);
 *
 * libbpf stays quiet: the end of its log goes into the error. WAKECHAIN_DEBUG=1 prints all of it.
 * collectors/common/stop.h has the signals and the duration that end a poll loop.
 */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "collectors/common/stop.h"

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

struct loader {
	struct btf *btf; /* read at the first question, which costs some milliseconds */
	bool btf_tried;
};

/* Quietens libbpf, and fails unless the two checks below pass. */
int loader_init(struct loader *loader, struct error *err);
void loader_deinit(struct loader *loader);

/* CAP_BPF and CAP_PERFMON, or CAP_SYS_ADMIN; and that the kernel lets us use them. */
int loader_check_privileges(struct error *err);
int loader_check_btf(struct error *err);
bool loader_has_capability(int capability);

/* What the running kernel has. A type is a struct, union, enum or typedef. */
bool loader_has_type(struct loader *loader, const char *name);
bool loader_has_function(struct loader *loader, const char *name);
bool loader_has_tracepoint(struct loader *loader, const char *name);
/* NULL if it cannot be read. */
const struct btf *loader_btf(struct loader *loader);

int loader_load(struct loader *loader, struct bpf_object_skeleton *skeleton, struct error *err);
int loader_attach(struct bpf_object_skeleton *skeleton, struct error *err);
/* How often the kernel has skipped a program because that was already running on the same CPU. */
uint64_t loader_skipped_runs(const struct bpf_object_skeleton *skeleton);
/* The same for one program that was loaded without a skeleton. */
uint64_t loader_skipped_runs_of(int program_fd);

/* For any other libbpf call that has just failed: "cannot ACTION: " with errno, the fix and log. */
int loader_error(const char *action, struct error *err);
/* Forgets the log, after a failure that was expected. */
void loader_clear_log(void);
