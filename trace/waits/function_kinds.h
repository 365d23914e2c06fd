/* What the name of a function says about its part in a stack. */
#pragma once

#include <stdbool.h>

/*
 * A pattern that starts with '*' matches any name that contains the rest of it. Other patterns are
 * those of frame_matches(): a whole name, or a prefix followed by '*'.
 */
bool function_matches(const char *pattern, const char *function);

/* A wrapper only passes a call on, so its caller says more about what a thread was doing. */
bool function_is_wrapper(const char *function);
/* Whether its name shows it to be part of a language's standard library. */
bool function_is_standard(const char *function);
bool function_collects_garbage(const char *function);
/* Returns "fsync" for "__x64_sys_fsync", and NULL unless the function starts a system call. */
const char *function_system_call(const char *function);
bool function_handles_page_fault(const char *function);
/* Folded lines do not mark kernel frames. This finds the first of them by its name. */
bool function_enters_kernel(const char *function);
/* Returns the name that the caller wrote: "pthread_mutex_lock" for "___pthread_mutex_lock". */
const char *function_public_name(const char *function);
