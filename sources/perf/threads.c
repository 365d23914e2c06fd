#include "sources/perf/threads.h"

#include <sched.h>

enum {
	DEFAULT_LIMIT = 8,
	STACK_SIZE = 256 << 10,
};

size_t threads_wanted(unsigned asked)
{
	cpu_set_t cpus;
	if (asked)
		return asked < PERF_THREAD_LIMIT ? asked : PERF_THREAD_LIMIT;
	if (sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) > DEFAULT_LIMIT)
		return DEFAULT_LIMIT;
	return CPU_COUNT(&cpus);
}

void crew_start(struct crew *crew, void *(*work)(void *), void *context)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (pthread_create(&crew->threads[crew->count], &attributes, work, context) == 0)
		crew->count++;
	pthread_attr_destroy(&attributes);
}

void crew_join(struct crew *crew)
{
	while (crew->count)
		pthread_join(crew->threads[--crew->count], NULL);
}
