/* The options that say how to read an input. Each source heeds those that apply to it. */
#pragma once

#include <argp.h>
#include <stdbool.h>

struct load_options {
	bool no_inline;   /* inlined functions get no frames when a capture is named on the way */
	bool lines;       /* frames get their source lines */
	unsigned threads; /* how many read perf's text; 0 is the default */
};

/* --no-inline, --lines and --threads, as an argp child whose input is a struct load_options. */
extern const struct argp load_argp;
