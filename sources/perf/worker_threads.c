#include "sources/perf/worker_threads.h"

#include <sched.h>

enum {
	DEFAULT_LIMIT = 8,
	STACK_SIZE = 256 << 10,
};

size_t worker_threads_wanted(unsigned asked)
{
	cpu_set_t cpus;
	if (asked)
		return asked < WORKER_THREAD_LIMIT ? asked : WORKER_THREAD_LIMIT;
	if (sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) > DEFAULT_LIMIT)
		return DEFAULT_LIMIT;
	return CPU_COUNT(&cpus);
}

void worker_threads_start(struct worker_threads *workers, void *(*work)(void *), void *context)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (pthread_create(&workers->threads[workers->count], &attributes, work, context) == 0)
		workers->count++;
	pthread_attr_destroy(&attributes);
}

void worker_threads_join(struct worker_threads *workers)
{
	while (workers->count)
		pthread_join(workers->threads[--workers->count], NULL);
}
