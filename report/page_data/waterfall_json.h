/* Writes waterfalls for the page, as report/page/data.js describes them. */
#pragma once

#include "base/buf.h"
#include "report/page_data/waterfall.h"

/* What the waterfalls of one page share. Set the first two; the rest starts as zeroes. */
struct waterfall_writer {
	const struct trace *trace;
	enum filter_frames frames;
	struct interner doings, texts;
};

/* `request` is NULL unless it is a request's, which gets a row of its phases. */
void waterfall_json_add(struct buf *out, struct waterfall_writer *writer,
			const struct waterfall *waterfall, const struct request *request);
/* Adds what they share as members of an open object, and frees the writer. */
void waterfall_json_finish(struct buf *out, struct waterfall_writer *writer);
