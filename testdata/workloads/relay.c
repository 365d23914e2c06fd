/*
 * usage: relay [REQUESTS [MILLISECONDS]]
 *
 *	client --pipe--> proxy --futex--> courier --socket--> backend
 *
 * The backend sleeps 20 ms for each of 25 requests, so that is why the client waits. It prints how
 * long the client lived by its own clock.
 */
#include <semaphore.h>
#include <sys/socket.h>

#include "testdata/workloads/workload.h"

static int to_proxy[2], to_client[2], backend_link[2];
static sem_t asked, answered;

FRAME void slow_lookup(long milliseconds)
{
	usleep(milliseconds * 1000);
}

FRAME void answer_courier(void)
{
	put_byte(backend_link[1]);
}

FRAME void run_backend(long requests, long milliseconds)
{
	name_thread("backend");
	while (requests-- && get_byte(backend_link[1])) {
		slow_lookup(milliseconds);
		answer_courier();
	}
}

FRAME void ask_backend(void)
{
	put_byte(backend_link[0]);
	CHECK(get_byte(backend_link[0]));
}

FRAME void answer_proxy(void)
{
	sem_post(&answered);
}

FRAME void *run_courier(void *requests)
{
	name_thread("courier");
	for (long left = *(long *)requests; left; left--) {
		sem_wait(&asked);
		ask_backend();
		answer_proxy();
	}
	return NULL;
}

FRAME void ask_courier(void)
{
	sem_post(&asked);
	sem_wait(&answered);
}

FRAME void answer_client(void)
{
	put_byte(to_client[1]);
}

FRAME void run_proxy(long requests)
{
	name_thread("proxy");
	pthread_t courier;
	CHECK(!sem_init(&asked, 0, 0) && !sem_init(&answered, 0, 0));
	CHECK(!pthread_create(&courier, NULL, run_courier, &requests));
	for (long left = requests; left && get_byte(to_proxy[0]); left--) {
		ask_courier();
		answer_client();
	}
	pthread_join(courier, NULL);
}

FRAME void ask_proxy(void)
{
	put_byte(to_proxy[1]);
	CHECK(get_byte(to_client[0]));
}

int main(int argc, char **argv)
{
	long requests = number_argument(argc, argv, 1, 25);
	long long start_ns = clock_ns(CLOCK_MONOTONIC);
	name_thread("client");
	CHECK(!pipe(to_proxy) && !pipe(to_client));
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, backend_link));
	if (fork() == 0) {
		run_backend(requests, number_argument(argc, argv, 2, 20));
		_exit(0);
	}
	if (fork() == 0) {
		run_proxy(requests);
		_exit(0);
	}
	for (long left = requests; left; left--)
		ask_proxy();
	while (wait(NULL) > 0)
		continue;
	printf("the client took %lld us\n", (clock_ns(CLOCK_MONOTONIC) - start_ns) / 1000);
	return 0;
}
