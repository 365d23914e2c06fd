/*
 * The steps of `wakechain run` that follow the recording: symbolize, explain and draw.
 *
 * They get the capture as an open file and never open it by name, because another recording in the
 * same folder may take that name at any moment.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct analysis_options {
	const char *capture, *picture; /* These are the paths that the user asked for. */
	bool folded;                   /* The picture is folded lines. */
	int output_fd;                 /* The explanation goes here. */
};

/* Whether the capture has anything to explain. */
bool analysis_has_events(int capture_fd);

/* Returns 0, the exit status of the step that failed, or -1. The descriptor stays the caller's. */
int analysis_run(const struct analysis_options *options, int capture_fd, struct error *err);
