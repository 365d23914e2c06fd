/*
 * The steps of `wakechain run` that follow the recording: symbolize, explain and draw.
 *
 * They get the capture as an open file and never open it by name, because another recording in the
 * same folder may take that name at any moment.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vec.h"

typedef VEC(char *) word_vec;

struct analysis_options {
	const char *capture, *picture; /* These are the paths that the user asked for. */
	bool folded;                   /* The picture is folded lines. */
	int output_fd;                 /* The explanation goes here. */
	word_vec for_symbolizer, for_explainer, for_painter; /* These are options for the steps. */
};

/* Returns 0, the exit status of a step that has refused its options, or -1. */
int analysis_check_options(const struct analysis_options *options, struct error *err);

/* Whether the capture has anything to explain. */
bool analysis_has_events(int capture_fd);

/* Returns 0, the exit status of the step that failed, or -1. The descriptor stays the caller's. */
int analysis_run(const struct analysis_options *options, int capture_fd, struct error *err);
