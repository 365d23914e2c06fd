/* Prints sums in the layouts of bcc's offcputime, offwaketime and wakeuptime, or as JSON. */
#pragma once

#include "base/buf.h"
#include "collectors/blocked/stack_names.h"
#include "collectors/blocked/sums.h"

enum blocked_verb {
	OFFCPUTIME,
	OFFWAKETIME,
	WAKEUPTIME
};

struct row_style {
	enum blocked_verb verb;
	bool folded, json;
	bool user_stacks, kernel_stacks;
	bool delimited, offsets;
};

/*
 * Appends the rows by rising time. Those that would read the same are merged. In JSON each is a
 * line that begins with `json_start`.
 */
void rows_print(const struct row_style *style, const struct sums *sums, struct stack_names *names,
		const char *json_start, struct buf *out);
