#include "collectors/record/drain/file_copier.h"

#include <pthread.h>

#include "base/alloc.h"
#include "collectors/record/handoff/channel.h"
#include "symbolize/cache.h"

struct file_copier {
	struct channel *jobs;
	pthread_t thread;
	bool started;
	struct cache_room room;
};

static void do_job(struct file_copier *copier, struct copy_job *job)
{
	job->failed =
		cache_store(&copier->room, job->file, job->fd, &job->cancelled, &job->failure) < 0;
	job->done = true;
}

static void *do_jobs(void *context)
{
	struct file_copier *copier = context;
	for (const struct channel_message *message; (message = channel_receive(copier->jobs));)
		do_job(copier, *(struct copy_job *const *)channel_body(message));
	return NULL;
}

struct file_copier *file_copier_create(void)
{
	struct file_copier *copier = xcalloc(1, sizeof(*copier));
	copier->jobs = channel_create();
	return copier;
}

void file_copier_destroy(struct file_copier *copier)
{
	channel_close(copier->jobs);
	if (copier->started)
		pthread_join(copier->thread, NULL);
	channel_destroy(copier->jobs);
	free(copier);
}

void file_copier_add(struct file_copier *copier, struct copy_job *job)
{
	if (!copier->started)
		copier->started = pthread_create(&copier->thread, NULL, do_jobs, copier) == 0;
	if (!copier->started) {
		do_job(copier, job);
		return;
	}
	channel_send(copier->jobs, 0, 0, &job, sizeof(struct copy_job *));
	channel_flush(copier->jobs);
}
