/* Scheduler events written out in plain words, to feed to the engine and to its model. */
#pragma once

#include "collapse/chains/chains.h"
#include "trace/events.h"

enum happening_type {
	HAPPENS_SWITCH,
	HAPPENS_WAKE,
	HAPPENS_FORK,
	HAPPENS_SAMPLE,
	HAPPENS_OTHER,
	HAPPENS_LOSS,
	HAPPENS_RENAME,
};

enum {
	HISTORY_TICK_NS = 250000,
	HISTORY_MAX_THREADS = 48,
	HISTORY_FIRST_TID = 100,
};

/* Threads are numbered from 1; 0 is the idle task. */
struct happening {
	enum happening_type type;
	unsigned tick;
	unsigned thread, other; /* prev and next, or waker and wakee */
	char state;
	const char *text; /* a stack, root first, with the kernel's frames after a '|'; or a name */
};

struct history {
	enum events_origin origin;
	unsigned threads;
	enum thread_role roles[HISTORY_MAX_THREADS + 1];
	VEC(struct happening) happenings;
};

void history_deinit(struct history *history);
/* A machine with `threads` threads. `chaos` in 100 events are dropped, and as many made up. */
void history_invent(struct history *history, uint64_t *seed, unsigned threads, unsigned length,
		    unsigned chaos);
struct trace *history_trace(const struct history *history);

uint32_t history_stack(struct events *events, const char *text);
/* The chains as folded lines. The caller frees the text. */
char *history_text(const struct chains *chains, uint64_t unit_ns);
/* What `wakechain collapse --unit ns` would print. The caller frees it. */
char *history_folded(const struct trace *trace, const struct chain_options *options);
