/*
 * sites [THREADS [SITES [SECONDS]]]: one mutex that is taken from up to 32 places, as a server's
 * handlers take the lock of a pool. Every order of those places is a different chain, and nearly
 * all of the waiting ends in planted_query.
 */
#include <stdatomic.h>

#include "testdata/workloads/workload.h"

enum {
	MAX_SITES = 32,
	MAX_THREADS = 1024,
};

static pthread_mutex_t pool = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool stopping;
static long sites;
static volatile int last_site; /* makes the handlers differ, so that no linker merges them */

FRAME void planted_query(void)
{
	usleep(200);
}

#define HANDLER(name)                                                                              \
	FRAME void handler_##name(void)                                                            \
	{                                                                                          \
		pthread_mutex_lock(&pool);                                                         \
		planted_query();                                                                   \
		pthread_mutex_unlock(&pool);                                                       \
		last_site = __COUNTER__;                                                           \
	}
#define POINTER(name) handler_##name,
#define FOUR(each, name) each(name##a) each(name##b) each(name##c) each(name##d)
#define SIXTEEN(each, n) FOUR(each, n##a) FOUR(each, n##b) FOUR(each, n##c) FOUR(each, n##d)
#define ALL(each) SIXTEEN(each, a) SIXTEEN(each, b)

ALL(HANDLER)
static void (*const handlers[MAX_SITES])(void) = { ALL(POINTER) };

FRAME void *serve(void *seed)
{
	while (!stopping) {
		handlers[rand_r(seed) % sites]();
		usleep(100);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MAX_THREADS];
	static unsigned seeds[MAX_THREADS];
	long count = number_argument(argc, argv, 1, 16);
	sites = number_argument(argc, argv, 2, 20);
	CHECK(count >= 1 && count <= MAX_THREADS && sites >= 1 && sites <= MAX_SITES);
	for (long i = 0; i < count; i++) {
		seeds[i] = i;
		CHECK(!pthread_create(&threads[i], NULL, serve, &seeds[i]));
	}
	sleep(number_argument(argc, argv, 3, 1));
	stopping = 1;
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
