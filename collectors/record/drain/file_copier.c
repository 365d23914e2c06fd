#include "collectors/record/drain/file_copier.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/alloc.h"
#include "collectors/record/handoff/channel.h"
#include "symbolize/cache.h"

struct file_copier {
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
	struct file_copier *copier = context;
	for (const struct channel_message *message; (message = channel_receive(copier->jobs));) {
		const struct job *job = channel_body(message);
		copier->failed |= cache_store(&job->file, job->fd, &copier->failure) < 0;
		close(job->fd);
		free((char *)job->file.path);
	}
	return NULL;
}

struct file_copier *file_copier_create(void)
{
	struct file_copier *copier = xcalloc(1, sizeof(*copier));
	copier->jobs = channel_create();
	return copier;
}

int file_copier_destroy(struct file_copier *copier, struct error *err)
{
	channel_close(copier->jobs);
	if (copier->started)
		pthread_join(copier->thread, NULL);
	else
		keep_files(copier);
	channel_destroy(copier->jobs);
	int status = copier->failed ? -1 : 0;
	*err = copier->failure;
	free(copier);
	return status;
}

void file_copier_add(struct file_copier *copier, const struct capture_file *file, int fd)
{
	struct job job = { *file, fcntl(fd, F_DUPFD_CLOEXEC, 0) };
	if (job.fd < 0)
		return;
	job.file.path = xstrdup(file->path);
	channel_send(copier->jobs, 0, 0, &job, sizeof(job));
	channel_flush(copier->jobs);
	if (!copier->started)
		copier->started = pthread_create(&copier->thread, NULL, keep_files, copier) == 0;
}
