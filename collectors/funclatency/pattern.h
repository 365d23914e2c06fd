/* What the user asks funclatency for: "func", "lib:func" or ":func", by wildcard or by regexp. */
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "base/error.h"

struct pattern {
	char *library;    /* NULL for the kernel, "" for the target's own program */
	const char *name; /* points into the text that was parsed */
	bool is_regexp;
	regex_t regexp;
};

int pattern_parse(struct pattern *pattern, const char *text, bool is_regexp, struct error *err);
/* Also for a pattern of all zeroes. */
void pattern_deinit(struct pattern *pattern);

/* A wildcard must match the whole name, a regexp any part of it. */
bool pattern_matches(const struct pattern *pattern, const char *name);
/* Whether it is a plain name, with no wildcard. */
bool pattern_is_name(const struct pattern *pattern);
