/*
 * The system calls behind each kind of probe. libbpf 1.1 lacks some of them, and ties a program to
 * one function where we need one for each. All return a descriptor, or -1 with errno set.
 */
#pragma once

#include <bpf/libbpf.h>

#define KPROBE_PMU "/sys/bus/event_source/devices/kprobe"
#define UPROBE_PMU "/sys/bus/event_source/devices/uprobe"
/* From Linux 6.6, and so not in every distribution's headers. */
#define ATTACH_UPROBE_MULTI ((enum bpf_attach_type)48)
#define ATTACH_UPROBE_SESSION ((enum bpf_attach_type)57)

/* Loads a loaded program's instructions again, for another attachment. `btf_id` is for fentry. */
int link_copy_program(const struct bpf_insn *code, size_t length, enum bpf_attach_type type,
		      __u32 btf_id);

struct link_sites {
	const char *path;         /* of the file, for user functions */
	const char *const *names; /* of kernel functions, if they are not given by address */
	const __u64 *addresses;   /* or offsets in the file */
	const __u64 *cookies;
	size_t count;
	pid_t pid;    /* for user functions; 0 for all */
	bool session; /* for uprobe.multi: the program runs at the entry and at the return */
};

/* A kprobe.multi or uprobe.multi link. */
int link_multi(int program, const struct link_sites *sites, bool returning);
/* A kprobe or uprobe, on the first site. */
int link_single(int program, const struct link_sites *sites, bool returning);
int link_trampoline(int program, __u64 cookie, bool returning);

/* Early uprobe.multi took a process id to mean only its first thread. */
bool link_uprobe_multi_takes_processes(int program);
