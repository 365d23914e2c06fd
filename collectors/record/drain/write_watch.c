#include "collectors/record/drain/write_watch.h"

#include <stdio.h>
#include <sys/inotify.h>

#include "base/alloc.h"

/* A write through a shared mapping shows only when the file is closed. */
#define WRITE_EVENTS (IN_MODIFY | IN_CLOSE_WRITE)

void write_watches_deinit(struct write_watches *watches)
{
	close_fd(&watches->fd);
	map_deinit(&watches->users);
}

void write_watches_update(struct write_watches *watches)
{
	/* An event has no name after it unless a folder is watched. */
	struct inotify_event event;
	while (watches->fd >= 0 && read(watches->fd, &event, sizeof(event)) == sizeof(event)) {
		if (event.mask & IN_Q_OVERFLOW)
			map_clear(&watches->users);
		else if (event.mask & (WRITE_EVENTS | IN_UNMOUNT))
			map_remove(&watches->users, event.wd);
	}
}

int write_watch_add(struct write_watches *watches, int fd)
{
	if (watches->fd < 0)
		watches->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	char link[40];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	/* The first write ends a watch, so a later watch of the same file gets a new number. */
	int watch = inotify_add_watch(watches->fd, link, WRITE_EVENTS | IN_ONESHOT);
	if (watch >= 0)
		map_slot(&watches->users, watch)->value++;
	return watch;
}

void write_watch_remove(struct write_watches *watches, int watch)
{
	struct map_entry *users = watch < 0 ? NULL : map_find(&watches->users, watch);
	if (!users || --users->value)
		return;
	map_remove(&watches->users, watch);
	inotify_rm_watch(watches->fd, watch);
}

bool write_watch_is_clean(struct write_watches *watches, int watch)
{
	write_watches_update(watches);
	return watch >= 0 && map_find(&watches->users, watch);
}
