/* The verbs of `wakechain`, and the other names that lead to them. */
#pragma once

#include <stdio.h>

struct verb {
	const char *name, *summary;
	const char *heading; /* on the first verb of each group */
};

/* Each returns NULL if there is none. */
const struct verb *verb_find(const char *name);
/* The verb that replaces the program at `path`, such as /usr/sbin/offcputime-bpfcc. */
const struct verb *verb_replacing(const char *path);
/* The verb that a mistyped `name` most likely meant. */
const struct verb *verb_nearest(const char *name);

void verbs_print(FILE *out);
