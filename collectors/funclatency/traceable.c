#include "collectors/funclatency/traceable.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/alloc.h"

#define LIST "available_filter_functions"

/* A mount that is attached nowhere, and goes with its last descriptor. */
static int open_in_own_tracefs(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	AUTO_CLOSE int root =
		(int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	return root < 0 ? -1 : openat(root, LIST, O_RDONLY | O_CLOEXEC);
}

bool traceable_list(struct interner *names)
{
	int fd = open("/sys/kernel/tracing/" LIST, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		fd = open_in_own_tracefs();
	FILE *list = fd < 0 ? NULL : fdopen(fd, "r");
	if (!list) {
		close_fd(&fd);
		return false;
	}
	AUTO_FREE char *line = NULL;
	for (size_t capacity = 0; getline(&line, &capacity, list) > 0;)
		intern(names, line, strcspn(line, " \n"));
	bool whole = !ferror(list);
	fclose(list);
	return whole && interner_count(names) > 1;
}
