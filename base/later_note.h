/* Lets a child program leave a line for the user, which its parent shows when the time is right. */
#pragma once

/* Returns a descriptor that children inherit and can write the line to, or -1. */
int later_note_open(void);
/* Returns the line, or NULL if there is none or `fd` is -1. The caller frees it. */
char *later_note_read(int fd);
