/*
 * Who the threads of a trace are. A process here lasts from a fork or an exec to the next exec, so
 * one pid may be several. Processes that their owner would call the same thing form a job.
 */
#pragma once

#include "base/intern.h"

/* What a process was called at the moment that the recorder looked. */
struct title {
	uint64_t time_ns;
	const char *text;
};

/* Its strings belong to the trace, so equal ones have one address. They are NULL if not known. */
struct process {
	uint32_t pid;
	uint32_t parent;        /* a process, or 0 */
	bool is_command;        /* the recorder started it, and is no part of its story */
	bool is_fork;           /* it has run no program of its own */
	bool has_all_arguments; /* or else they are only those that name files */
	const char *program, *cgroup;
	VEC(const char *) arguments;
	VEC(struct title) titles;

	/* processes_finish() sets these. */
	uint32_t job;             /* 0 if its program is not known */
	const char *common_title; /* the words that all its titles start with */
};

struct job {
	const char *program; /* "cc1" */
	const char *name;    /* the same with what tells it from its siblings: "cc1 parser.c" */
	/* If that is nothing, the name of the script or program that started it; or NULL. */
	const char *starter;
};

struct processes {
	VEC(struct process) by_id; /* item 0 of each stands for none */
	VEC(struct job) jobs;
	struct interner texts;
};

void processes_init(struct processes *processes);
/* Gives forks what they inherit, and finds the jobs. */
void processes_finish(struct processes *processes);
void processes_deinit(struct processes *processes);

/*
 * The nearest ancestor that has a title or arguments, or else the nearest of another program; or 0.
 */
uint32_t processes_starter_of(const struct processes *processes, uint32_t id);
