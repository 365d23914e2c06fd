/* CPython's tables from bytecode to source lines, in the formats of 3.9, of 3.10, and since. */
#pragma once

#include <stdint.h>

#include "bpf/runtimes/interpreter.h"

/* `position` is in bytes. Returns 0 if it has no line, or lies beyond the table. */
uint32_t python_line_at(const struct record_code *code, uint32_t position);
