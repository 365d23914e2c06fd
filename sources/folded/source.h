/*
 * Folded lines from any tool, "frame;frame;frame VALUE", as a source of counted stacks. A value may
 * have decimals or an exponent, and its unit is not known. The kind of line end, a byte order mark,
 * blank lines, "# " comments and a title above the lines change nothing. A file with no folded line
 * is an error.
 */
#pragma once

#include "sources/source.h"

extern const struct source folded_source;
