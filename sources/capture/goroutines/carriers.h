/* Which goroutine is on which thread, as a capture is replayed. This is the inside of records.h. */
#pragma once

#include "sources/capture/socket_records.h"
#include "trace/go_stacks.h"

/* A thread of the capture. The ids in it are the trace's. */
struct carrier {
	uint32_t thread, goroutine;
	uint32_t process;
	uint32_t cpu;
	bool is_off_cpu, has_carried;
	bool is_runtimes; /* it has carried goroutines, or slept in the runtime's own code */
	bool is_polling;  /* it sleeps in Go's poller */
	struct event_wake poll_wake; /* what ended that sleep, until it runs a goroutine */
};

struct goroutine {
	uint32_t carrier;
	uint32_t birth_stack;
	uint32_t park_stack; /* or 0 unless it is parked */
	bool has_name;
	bool is_about_to_read; /* the poller has woken it, and it has used no socket since */
	/*
	 * No probe sees the poller wake a goroutine, but the read that follows tells why it did. So
	 * the wake and this switch, if it has a time, are held back until the goroutine's next
	 * event.
	 */
	struct event_switch late_run;
	struct event_wake late_wake;
};

/* A process that has goroutines. */
struct program {
	struct map by_number;
	uint32_t exiter; /* the goroutine that ended the process, or 0 */
};

struct goroutine_replay {
	struct events *events;
	struct trace *trace;
	struct socket_replay *sockets;
	struct go_stacks stacks;
	VEC(struct carrier) carriers;     /* by the capture's id */
	VEC(struct goroutine) goroutines; /* by the trace's */
	VEC(struct program) programs;     /* by process */
	struct map names_by_birth;        /* what the last one to be born in a stack was called */
};

static inline struct thread *thread_of(const struct goroutine_replay *replay, uint32_t id)
{
	return &replay->trace->threads.items[id];
}

static inline struct goroutine *goroutine_of(const struct goroutine_replay *replay, uint32_t id)
{
	return &replay->goroutines.items[id];
}

uint32_t carriers_add_thread(struct goroutine_replay *replay, uint32_t tid);
void carriers_run_late(struct goroutine_replay *replay, uint32_t id);
/* A goroutine is named after the function that it began in. */
void carriers_take_name(struct goroutine_replay *replay, uint32_t id, uint32_t stack);
/* Returns whoever acts on a thread of the capture now. `stack` is where it does, or 0. */
uint32_t carriers_actor(struct goroutine_replay *replay, uint32_t thread, uint32_t stack);
void carriers_link(struct goroutine_replay *replay, struct carrier *carrier, uint32_t id);
/* `stack` is where a thread of a program with goroutines has left its CPU. */
void carriers_notice_runtimes(struct goroutine_replay *replay, struct carrier *carrier,
			      uint32_t stack);
/* The carrier's goroutine leaves it. `event` has the time and says how. */
void carriers_dismount(struct goroutine_replay *replay, struct carrier *carrier,
		       struct event_switch event);
/* No probe sees a goroutine yield or be preempted. That shows in what its carrier does next. */
void carriers_preempt(struct goroutine_replay *replay, struct carrier *carrier, uint64_t time_ns);
void carriers_mount(struct goroutine_replay *replay, struct carrier *carrier, uint32_t id,
		    uint64_t time_ns);
