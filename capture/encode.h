/* Turns records into the contents of a block. It checks nothing: that is the reader's job. */
#pragma once

#include "base/buf.h"
#include "capture/records.h"

/* All zeroes is an empty one. Times are kept apart, so that the rest repeats and compresses. */
struct encoder {
	struct buf times, records;
	uint64_t time_ns;
};

void encoder_add(struct encoder *encoder, const struct capture_record *record);
/* Appends the block's contents to `out`, and starts the next block. */
void encoder_finish(struct encoder *encoder, struct buf *out);
void encoder_deinit(struct encoder *encoder);
