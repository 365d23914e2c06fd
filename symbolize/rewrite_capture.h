/* Writes a capture again, with the names of its frames in front. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "symbolize/symbolizer.h"

/*
 * Either path may be "-", and they may be the same. Appends what the user should know to `notes`,
 * as lines that each end with a NUL, and the gist of those about missing names to `names_note`,
 * as one line.
 */
int rewrite_capture(const char *input_path, const char *output_path,
		    const struct symbolizer_options *options, struct buf *notes,
		    struct buf *names_note, struct error *err);
