/* Thread and function names, made fit to stand in a folded line. */
#pragma once

#include <stddef.h>

#include "base/buf.h"

/* The recorder puts this frame in the runtime stack of a thread that does so. */
#define FRAME_COLLECTING "[collecting garbage]"

/*
 * Both append `text` so that flamegraph.pl cannot misread it: ';' becomes ':', a control byte '?',
 * and "--" becomes "[--]". Cleaning twice changes nothing more.
 */

/* This one also turns spaces into '_', and an empty name into "[unnamed]". */
void name_add_thread(struct buf *out, const char *text, size_t length);
/*
 * This one also turns a space before a final number into '_', and an empty frame into "[unknown]".
 * To drop an argument list, pass it the length that name_without_arguments() gives.
 */
void name_add_frame(struct buf *out, const char *text, size_t length);

/* Only replaces ';' and control bytes: for part of a name, or to keep another tool's spelling. */
void name_add_text(struct buf *out, const char *text, size_t length);

/*
 * The length of a demangled name less its argument list and all that follows (" const",
 * " [clone .cold]", a Java return type). Parentheses that are part of the name stay: in template
 * arguments and lambdas, "operator()", "(anonymous namespace)", an enclosing function's
 * ("outer(int)::Local::run"), a Go receiver, those in a file's path, and any that follow a space.
 */
size_t name_without_arguments(const char *text, size_t length);

/* Like it, but also cuts at a remark in parentheses after a space, as in "StubRoutines (1)". */
size_t name_without_parentheses(const char *text, size_t length);

/* The length of "symbol+0x1f" less its offset. */
size_t name_without_offset(const char *text, size_t length);
