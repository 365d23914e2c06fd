/* The name of a function in DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "base/buf.h"

/* Appends the mangled name if there is one, else the name with its namespaces, else nothing. */
void dwarf_name_add(struct buf *out, Dwarf_Die *function);
