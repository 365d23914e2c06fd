#include "base/later_note.h"

#include <sys/mman.h>

#include "base/alloc.h"

int later_note_open(void)
{
	return memfd_create("note", 0);
}

char *later_note_read(int fd)
{
	char line[1024];
	ssize_t size = fd < 0 ? 0 : pread(fd, line, sizeof(line), 0);
	return size > 0 ? xstrndup(line, size) : NULL;
}
