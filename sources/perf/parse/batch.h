/* What parsing one chunk gave. Its slices point into the chunk, and its lines count from 0. */
#pragma once

#include "base/vec.h"
#include "sources/perf/record.h"

struct batch {
	VEC(struct perf_record) records;
	VEC(uint32_t) frames; /* those of all the records, one record after another */
	size_t line_count;
	/* The lines that could not be read. */
	size_t unread_count, first_unread_line;
	struct slice first_unread;
	struct slice host;   /* the machine that `perf script --header` names, or empty */
	const char *refusal; /* the limit that the chunk went past, or NULL */
	size_t refused_line;
};

static inline void batch_deinit(struct batch *batch)
{
	vec_deinit(&batch->records);
	vec_deinit(&batch->frames);
}
