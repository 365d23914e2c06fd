/*
 * A wait site is what matters in the stack of a sleep: what the thread waited for, in which call,
 * and which of the program's own functions made that call. A sample site is the same for the stack
 * of a CPU sample.
 */
#pragma once

#include "base/map.h"
#include "trace/stacks.h"
#include "trace/waits/reasons.h"

/* Its strings are static or belong to the stacks. They are NULL where the stack does not tell. */
struct call_path {
	const char *call; /* as "fdatasync" */
	/*
	 * The nearest first, wrappers aside. They are the user's own functions, if the stack has
	 * any.
	 */
	const char *callers[2];
	const char *entry; /* the library function that the first caller called, unless a wrapper */
	const char *source; /* "file.c:12" of the first caller */
};

/* The `call` of a thread that entered the kernel by a page fault. Compare it by address. */
extern const char page_fault_call[];

struct wait_site {
	enum wait_class class;
	const char *label, *landmark; /* of the rule that fits, or NULL */
	enum reason reason;
	struct call_path path;
	bool in_kernel_thread;
	bool in_runtime_thread; /* one of a JVM's own or of Go's, such as their collectors */
};

/* A reason that has a label also decides the class and the label. */
void wait_site_set_reason(struct wait_site *site, enum reason reason);
struct wait_site wait_site_of_stack(const struct stacks *stacks, uint32_t stack);

/* Remembers the site of each stack. Set `stacks`; the rest starts as zeroes. */
struct wait_sites {
	const struct stacks *stacks;
	VEC(struct wait_site *) by_stack;
	struct map rules; /* from a frame and a scope to its rule, or to NULL if it has none */
};

/* The result is valid until wait_sites_deinit(). */
const struct wait_site *wait_sites_get(struct wait_sites *sites, uint32_t stack);
void wait_sites_deinit(struct wait_sites *sites);

enum sample_site_kind {
	SAMPLE_NO_STACK,
	SAMPLE_IN_FUNCTION,
	SAMPLE_IN_KERNEL_CALL,   /* `name` is the system call, or page_fault_call */
	SAMPLE_IN_COLLECTOR,     /* of a runtime's garbage */
	SAMPLE_UNNAMED_IN_FILE,  /* `name` is the file that holds the code */
	SAMPLE_UNNAMED_ANYWHERE, /* not even the file is known */
};

struct sample_site {
	enum sample_site_kind kind;
	const char *name; /* lives as long as the stacks, and need not end after `name_length` */
	size_t name_length;
	/*
	 * The innermost function of the user's own, which may be `name` itself, and its line; or
	 * NULL.
	 */
	const char *own, *source;
};

struct sample_site sample_site_of_stack(const struct stacks *stacks, uint32_t stack);
