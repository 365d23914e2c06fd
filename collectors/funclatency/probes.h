/* Puts an entry and a return probe on each function, in the best way that the kernel has. */
#pragma once

#include "collectors/common/loader.h"
#include "collectors/funclatency/functions.h"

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
/* Whether this process may use kprobes or uprobes, which go through perf events. */
bool probe_kind_is_allowed(enum probe_kind kind);

struct probe_request {
	struct loader *loader;
	struct stop *stop;
	const struct functions *functions;
	/* Loaded programs to copy; [0] is for the entry and [1] for the return. */
	const struct bpf_program *by_registers[2], *by_frame[2];
	pid_t pid; /* the only process whose code gets user probes, or 0 */
	bool only_kprobes;
};

/* All zeroes is an empty one. */
struct probes {
	VEC(int) fds;
	VEC(int) fentry_programs;          /* among `fds` */
	size_t counts[PROBE_KINDS], total; /* functions */
};

/* Passes over functions that the kernel refuses, and fails if that is all of them. */
int probes_attach(struct probes *probes, const struct probe_request *request, struct error *err);
/* How often, in any thread, fentry passed over a call as its program was already running there. */
uint64_t probes_skipped_entries(const struct probes *probes);
void probes_detach(struct probes *probes);
