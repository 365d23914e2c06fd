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
 * Appends the rows, with the one that has least time first. Rows that would read the same are
 * merged. In JSON each row is one line, which begins with `json_start`: an object that has not been
 * closed.
 */
void rows_print(const struct row_style *style, const struct sums *sums, struct stack_names *names,
		const char *json_start, struct buf *out);
