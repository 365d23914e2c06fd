/* Java's threads: who waits for whose monitor, and their whole names. */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* As the operations of struct virtual_machine. */
void java_threads_find_lock_waits(void *machine, lock_wait_visitor *found, void *context);
bool java_threads_find_name(void *machine, uint32_t tid, const char *start, char *name,
			    size_t size);
