/*
 * What the live tools share: their options, their way of printing, and the loop that runs a tool
 * with BPF programs of its own. Such a tool fills in a table of steps, and live_run() opens, loads
 * and attaches the programs, prints until it is stopped, and detaches them.
 */
#pragma once

#include <argp.h>

#include "base/buf.h"
#include "base/text.h"
#include "collectors/common/loader.h"
#include "collectors/common/target.h"

#define LIVE_JSON_VERSION 1

struct live_options {
	struct target_options target;
	char **command; /* This is NULL if there is none. */
	const char *output;
	bool as_root, json;
	bool verbose;                      /* This does what WAKECHAIN_DEBUG=1 does. */
	uint64_t duration_ns, interval_ns; /* Each is 0 if it was not given. */
};

/* A tool's argp lists these as its children, and hands them its live_options at ARGP_KEY_INIT. */
extern const struct argp_child live_argp_children[];

/* Like program_parse(), but all that follows "--" is the command. `input` goes to `argp`. */
void live_parse(const char *verb, const struct argp *argp, int argc, char **argv,
		struct live_options *options, void *input);
/* These parse the values of a tool's own options, and exit on wrong usage. */
void live_parse_ids(struct argp_state *state, const char *text, id_list *ids);
uint64_t live_parse_seconds(struct argp_state *state, const char *text);
uint64_t live_parse_microseconds(struct argp_state *state, const char *text);

/* The parts of a skeleton that live_run() needs. The ring is optional. */
struct live_bpf {
	struct bpf_object_skeleton *skeleton;
	struct target_config *target_config;
	const struct bpf_map *target_ids, *ring;
	const __u64 *target_overflows, *lost;
	/*
	 * A tool that sees deaths at a thread's last switch, which the kernel never skips, puts its
	 * live_exit here. That is then only loaded in a pid namespace, whose ids are gone by then.
	 */
	struct bpf_program *spare_exit;
	volatile bool *tracing;
};

/*
 * These fill in a struct live_bpf. The first is for a skeleton whose source includes
 * bpf/live/live.bpf.h, and the second for one that includes bpf/live/events.bpf.h.
 */
#define LIVE_BPF(bpf, ...)                                                                         \
	((struct live_bpf){ .skeleton = (bpf)->skeleton,                                           \
			    .target_config = &(bpf)->rodata->target_config,                        \
			    .target_ids = (bpf)->maps.target_ids,                                  \
			    .target_overflows = &(bpf)->bss->target_overflows,                     \
			    .tracing = &(bpf)->bss->live_tracing,                                  \
			    __VA_ARGS__ })
#define LIVE_EVENTS_BPF(bpf)                                                                       \
	LIVE_BPF(bpf, .ring = (bpf)->maps.live_ring, .lost = &(bpf)->bss->live_lost)

struct live {
	const struct live_options *options;
	struct loader loader;
	struct stop *stop; /* A step that takes long should check this now and then. */
	pid_t command_pid; /* This is 0 if there is no command. */
	struct live_bpf bpf;
	uint64_t lost; /* The events lost so far, for the "end" line of --json. */
	/* What the steps add here is written to the output when they return. */
	struct buf out;
};

/* Each step gets the `tool` that live_run() was given. Only open, begin and close are needed. */
struct live_steps {
	const char *verb;
	/* The programs set off their own tracepoints, so a run that the kernel skips is no loss. */
	bool skips_are_harmless;
	/* Opens and configures the skeleton, and sets live->bpf. */
	int (*open)(void *tool, struct live *live, struct error *err);
	/* Runs after the load, and before the skeleton's own programs are attached. */
	int (*prepare)(void *tool, struct live *live, struct error *err);
	/* Prints the header once tracing is on. With --json it adds fields to the "start" line. */
	void (*begin)(void *tool, struct live *live);
	void (*event)(void *tool, struct live *live, const void *event);
	/* Runs at each interval. */
	void (*tick)(void *tool, struct live *live);
	/* Runs when tracing is off and the ring is empty. */
	void (*end)(void *tool, struct live *live);
	/* Always runs, even after a failure. */
	void (*close)(void *tool);
};

/* Returns the exit status, and frees what `options` holds. */
int live_run(const struct live_steps *steps, void *tool, struct live_options *options);

/* If the kernel hides its addresses from this process, says so in one line, with the fix. */
void live_note_hidden_kernel_names(void);

/* These make one line of --json. base/json_writer.h can add other fields to live->out. */
void live_json_begin(struct live *live, const char *type);
void live_json_text(struct live *live, const char *name, const char *text);
void live_json_number(struct live *live, const char *name, uint64_t number);
/* Adds "time", in RFC 3339 form, for a reading of CLOCK_MONOTONIC. */
void live_json_time(struct live *live, uint64_t time_ns);
void live_json_end(struct live *live);

/* Returns "HH:MM:SS" in local time, for a reading of CLOCK_MONOTONIC. */
struct short_text live_time_of_day(uint64_t time_ns);
/* A thread's name from the kernel, made safe for a terminal. */
struct short_text live_thread_name(const char *comm);
