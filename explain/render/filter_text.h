/* Spells a filter as the options that give it. */
#pragma once

#include "base/buf.h"
#include "trace/filter.h"

/* Each of these adds options with a space before each, quoted for a shell. */

/* --thread and --match. */
void filter_text_add_names(struct buf *out, const struct filter *filter);
/* --state, --min, --max, --from and --to. */
void filter_text_add_bounds(struct buf *out, const struct filter *filter);
/* Nothing if `value` is NULL. */
void filter_text_add_option(struct buf *out, const char *option, const char *value);

/* All of its options, with no space before the first; or "". The caller frees it. */
char *filter_text_of(const struct filter *filter);
