#include "collectors/record/drain/file_copier.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/alloc.h"
#include "collectors/record/handoff/channel.h"
#include "symbolize/cache.h"

struct keeper {
	struct channel *jobs;
	pthread_t thread;
	bool started, failed;
	struct error failure;
};

struct job {
	struct capture_file file; /* owns its path */
	int fd;
};

static void *keep_files(void *context)
{
	struct keeper *keeper = context;
	for (const struct channel_message *message; (message = channel_receive(keeper->jobs));) {
		const struct job *job = channel_body(message);
		keeper->failed |= cache_store(&job->file, job->fd, &keeper->failure) < 0;
		close(job->fd);
		free((char *)job->file.path);
	}
	return NULL;
}

struct keeper *keeper_create(void)
{
	struct keeper *keeper = xcalloc(1, sizeof(*keeper));
	keeper->jobs = channel_create();
	return keeper;
}

int keeper_destroy(struct keeper *keeper, struct error *err)
{
	channel_close(keeper->jobs);
	if (keeper->started)
		pthread_join(keeper->thread, NULL);
	else
		keep_files(keeper);
	channel_destroy(keeper->jobs);
	int status = keeper->failed ? -1 : 0;
	*err = keeper->failure;
	free(keeper);
	return status;
}

void keeper_add(struct keeper *keeper, const struct capture_file *file, int fd)
{
	struct job job = { *file, fcntl(fd, F_DUPFD_CLOEXEC, 0) };
	if (job.fd < 0)
		return;
	job.file.path = xstrdup(file->path);
	channel_send(keeper->jobs, 0, 0, &job, sizeof(job));
	channel_flush(keeper->jobs);
	if (!keeper->started)
		keeper->started = pthread_create(&keeper->thread, NULL, keep_files, keeper) == 0;
}
