/* The options that `record` and `watch` share: the target, and how it is recorded. */
#pragma once

#include "collectors/common/live.h"
#include "collectors/record/options.h"

struct recorder_arguments {
	struct live_options common;
	struct session_options session;
	bool all;
};

/* Its input is a struct recorder_arguments, of which it sets the defaults too. */
extern const struct argp record_argp;

/* Sets the description in `session`, which lives in `text`. */
void recorder_arguments_describe(struct recorder_arguments *arguments, struct buf *text);
