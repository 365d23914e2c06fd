/* What the tests of the chain engine share: a seeded history with its trace and its model. */
#pragma once

#include "tests/unit/model.h"

/* It points into itself, so it must not be moved. */
struct trial {
	uint64_t round, seed;
	struct history history;
	struct model model;
	struct trace *trace;
	struct filter filter;
};

/* The arguments of history_invent(). */
struct trial_size {
	unsigned threads, length, chaos;
};

/* `usual`, times CHAINS_ROUNDS if that is set in the environment. */
unsigned trial_rounds(unsigned usual);

void trial_init(struct trial *trial, uint64_t round, struct trial_size size);
void trial_deinit(struct trial *trial);

/* A history has no sockets, so it has only the views that come before that of requests. */
#define TRIAL_VIEWS VIEW_REQUEST

/* Random options that ask for no budget. Their filter is valid until the next call. */
struct chain_options trial_options(struct trial *trial, enum view view);
/* Ends the test unless two texts are equal, and shows the first line that differs. */
void trial_require_same(const struct trial *trial, const char *actual, const char *expected);
