/* The kinds of probe that can time a function, and which of them this kernel has. */
#pragma once

#include "collectors/common/loader.h"

/* Without the multi kinds, each probe takes the kernel milliseconds to add and more to remove. */
#define PROBES_MAX_SINGLE 1000
#define PROBES_MAX 20000

#define NO_USER_PROBES "this kernel has no uprobes; boot one with CONFIG_UPROBE_EVENTS=y"
#define NO_KERNEL_PROBES                                                                           \
	"this kernel has no kprobes to time its own functions with; boot one with CONFIG_KPROBES=y and CONFIG_KPROBE_EVENTS=y"
#define PROBES_NOT_ALLOWED "this kernel wants CAP_SYS_ADMIN for %s: run it with sudo"

enum probe_kind {
	PROBE_KPROBE_MULTI,
	PROBE_FENTRY,
	PROBE_KPROBE,
	PROBE_UPROBE_MULTI,
	PROBE_UPROBE,
	PROBE_KINDS
};

const char *probe_kind_name(enum probe_kind kind);
/* For fentry, it tries: with a program that does nothing, on a function that nothing calls. */
bool probe_kind_exists(struct loader *loader, enum probe_kind kind);
/* The same without a cookie, which funclatency needs and fentry has only from Linux 5.19. */
bool probe_plain_fentry_exists(struct loader *loader);
/* Whether this process may use kprobes or uprobes, which go through perf events. */
bool probe_kind_is_allowed(enum probe_kind kind);
/*
 * Whether uprobe.multi lets a BPF program choose, call by call, to probe the return (Linux 6.13).
 */
bool probe_sessions_exist(struct loader *loader);

/* The BTF id by which fentry knows a kernel function. It is not positive if there is none. */
int probe_function_id(struct loader *loader, const char *name);
