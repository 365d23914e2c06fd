/* The kernel functions that ftrace can hook, which spares asking for the others one by one. */
#pragma once

#include "base/intern.h"

/* Adds their names. False if the list cannot be had. It mounts nothing that others could see. */
bool traceable_list(struct interner *names);
