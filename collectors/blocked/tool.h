/* offcputime, offwaketime and wakeuptime: one tool, with each verb's flags and layout. */
#pragma once

#include "collectors/blocked/rows.h"
#include "collectors/common/live.h"

struct blocked_options {
	const char *name;
	struct live_options common;
	struct row_style style;
	bool native;
	struct sums_rules rules;
	char states[8]; /* what rules.states points to */
};

/* Exits on wrong usage. `doc` is argp's. */
void blocked_parse(enum blocked_verb verb, const char *doc, int argc, char **argv,
		   struct blocked_options *options);
/* Returns the exit status. */
int blocked_run(struct blocked_options *options);
