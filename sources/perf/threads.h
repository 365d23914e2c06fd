/* Threads that help the caller with work that it could do alone. */
#pragma once

#include <pthread.h>
#include <stddef.h>

enum {
	PERF_THREAD_LIMIT = 64
};

/* A mutex that is held so briefly that spinning for it costs less than sleeping. */
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#define BRIEF_LOCK PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#else
#define BRIEF_LOCK PTHREAD_MUTEX_INITIALIZER
#endif

/* How many to use, the caller's included: `asked`, or for 0 one for each CPU, up to 8. */
size_t threads_wanted(unsigned asked);

/* All zeroes is an empty one. */
struct crew {
	pthread_t threads[PERF_THREAD_LIMIT];
	size_t count;
};

/* A thread that cannot start is no error: the others do its share. */
void crew_start(struct crew *crew, void *(*work)(void *), void *context);
void crew_join(struct crew *crew);
