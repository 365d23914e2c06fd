/* Gives the symbols that other tools have printed the names that a capture would have. */
#pragma once

#include "base/buf.h"
#include "base/slice.h"

/* Appends a frame's name without its arguments, and without Rust's escapes and hash. */
void symbol_name_add(struct buf *out, struct slice symbol);
/* Appends "[libfoo.so]", "[vdso]" or "[unknown]", for a frame that has no symbol. */
void symbol_name_add_unnamed(struct buf *out, struct slice module);

/*
 * Appends the name of a frame as ftrace, bpftrace and bcc print one: a symbol or an address,
 * perhaps with an address before it, and with an offset, a module or an address after it.
 */
void symbol_name_add_printed(struct buf *out, struct slice text);
