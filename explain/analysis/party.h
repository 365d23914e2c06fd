/*
 * A party is whoever an explanation tells of: the threads that waited, that held a lock or that
 * were the cause. It is summed up from moments at which some thread played that part.
 */
#pragma once

#include "explain/analysis/shares.h"
#include "trace/trace.h"

/* A thread at a moment that stands for `ns` of time. `span` is NULL outside its timeline. */
struct appearance {
	uint32_t thread;
	const struct span *span;
	uint64_t time_ns, ns;
};

typedef VEC(struct appearance) appearance_vec;

enum {
	PARTY_MAX_PIDS = 3
};

/* All zeroes is one of which nothing is known. Its strings and ids are the trace's. */
struct party {
	uint64_t ns;

	/*
	 * The first and the last of its threads' names. They are equal if one has most of the time.
	 */
	const char *first_name, *last_name;
	uint32_t name_count;
	bool is_named_after_program; /* so the threads' name would add nothing to the process's */

	const char *program; /* NULL if no one program has most of the time */
	uint32_t job;        /* 0 if no one job has */
	const char *title;   /* the one that it mostly had at those moments, or NULL */
	uint32_t process;    /* the one with the most time */
	bool is_newborn;     /* that process began during the trace */

	/* The processes that have nearly all the time, or most of it, if those are few. */
	uint32_t pids[PARTY_MAX_PIDS], pid_count;
	bool has_other_pids;
	/* of a thread that has nearly all the time, unless it is its process's first */
	uint32_t tid;
	bool is_goroutine;    /* so `tid` is its number */
	uint32_t starter_pid; /* see processes_starter_of(); 0 unless one has nearly all the time */
	bool has_ended;       /* its threads had exited by those moments */

	const struct span *span; /* a typical one, or NULL */
};

struct party party_find(const struct trace *trace, const appearance_vec *appearances);
