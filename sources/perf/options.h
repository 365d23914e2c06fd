/* Options that the verbs which read perf's text share. */
#pragma once

#include <argp.h>

#include "base/error.h"
#include "base/input.h"
#include "base/vec.h"

/* --threads, as an argp child whose input is an unsigned. */
extern const struct argp perf_threads_argp;

/* What a stackcollapse verb reads. */
struct perf_inputs {
	VEC(const char *) paths;
	unsigned threads;
};

/* FILE... and --threads, as an argp child whose input is a struct perf_inputs. */
extern const struct argp perf_inputs_argp;

/* Opens each file in turn and passes it to `read`, until one fails. */
int perf_inputs_read(const struct perf_inputs *inputs,
		     int (*read)(void *context, struct input *input, struct error *err),
		     void *context, struct error *err);
