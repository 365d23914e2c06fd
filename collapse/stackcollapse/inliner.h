/*
 * Asks wakechain-symbolize which functions are inlined at an address. That is a separate process,
 * so that this program needs no libdw.
 */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"
#include "sources/perf/record.h"

/* All zeroes is a new one. The symbolizer starts with the first question. */
struct inliner {
	pid_t child;
	FILE *answers;
	struct buf question;
	char *answer;
	size_t answer_capacity;
};

void inliner_deinit(struct inliner *inliner);

/* *answer lasts until the next question, and is empty if the address is unknown. */
int inliner_ask(struct inliner *inliner, const struct perf_frame *frame, struct slice *answer,
		struct error *err);

/*
 * Takes the outermost function that is left in an answer, along with its "file:line". Returns false
 * if none is left.
 */
bool inliner_take_outermost(struct slice *answer, struct slice *function, struct slice *place);
