/* The note that a runtime's frames cannot be read. */
#pragma once

#define UNKNOWN_VERSION "is not a version whose frames wakechain can read"

/* Prints each different note once. Any thread may call this. */
void unread_runtime_note(const char *version, const char *trouble);
