/* C++ and Rust symbols as their programmers wrote them. Other names pass unchanged. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

/* Whether `symbol` starts as a mangled one does. */
bool demangle_applies(const char *symbol);

/* Appends the name for a frame: no return type, argument list or hash. */
void demangle_short(struct buf *out, const char *symbol);
/* Appends the name with its argument list, which tells C++ overloads apart. */
void demangle_full(struct buf *out, const char *symbol);
