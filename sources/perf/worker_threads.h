/* Threads that help the caller with work that it could do alone. */
#pragma once

#include <pthread.h>
#include <stddef.h>

enum {
	WORKER_THREAD_LIMIT = 64
};

/* A mutex that is held so briefly that spinning for it costs less than sleeping. */
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#define BRIEF_LOCK PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#else
#define BRIEF_LOCK PTHREAD_MUTEX_INITIALIZER
#endif

/*
 * How many threads to use, counting the caller's own. If `asked` is 0, it is one for each CPU, up
 * to 8.
 */
size_t worker_threads_wanted(unsigned asked);

/* All zeroes is an empty one. */
struct worker_threads {
	pthread_t threads[WORKER_THREAD_LIMIT];
	size_t count;
};

/* It is no error if the thread cannot start, as the others then do its share. */
void worker_threads_start(struct worker_threads *workers, void *(*work)(void *), void *context);
void worker_threads_join(struct worker_threads *workers);
