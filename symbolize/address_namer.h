/* Names addresses as `perf script` prints them, for stackcollapse-perf --inline and --context. */
#pragma once

#include "base/buf.h"
#include "symbolize/symbolizer.h"

struct address_namer;

struct address_namer *address_namer_create(const struct symbolizer_options *options);
void address_namer_destroy(struct address_namer *namer);

/*
 * `question` is "ADDRESS\tSYMBOL+0xOFFSET\tPATH", where the middle field may be empty; it is cut
 * up. Appends "FUNCTION\tFILE:LINE" for each function there, innermost first and joined by tabs, or
 * nothing. An unknown source line is "??:0".
 */
void address_namer_answer(struct address_namer *namer, char *question, struct buf *answer);
