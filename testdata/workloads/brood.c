/*
 * usage: brood CHILDREN
 *
 * Eight parents on one CPU start that many short programs in all, each named "chick". A thread that
 * wakes every few microseconds keeps preempting them, in a tracer's programs too where the kernel
 * allows that.
 */
#include <sched.h>
#include <string.h>
#include <sys/resource.h>

#include "testdata/workloads/workload.h"

enum {
	PARENTS = 8,
	PESTER_EVERY_US = 30
};

FRAME void *pester(void *unused)
{
	name_thread("pester");
	prctl(PR_SET_TIMERSLACK, 1);
	/* Only root may have this. Without it the thread preempts less often. */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	for (;;) {
		/* The slower the machine, the longer the pause, so that the others still get on. */
		long long start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		usleep(PESTER_EVERY_US);
		usleep((clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * 4 / 1000);
		sched_yield();
	}
	return unused;
}

FRAME void hatch(long children)
{
	while (children--) {
		if (fork() == 0) {
			execl("/proc/self/exe", "chick", NULL);
			_exit(1);
		}
		wait(NULL);
	}
}

static long sleeps_so_far(void)
{
	struct rusage usage;
	CHECK(!getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

/* On a slow machine a short timer can be over before the thread has gone to sleep. */
FRAME void peep(void)
{
	name_thread("chick");
	long before = sleeps_so_far();
	for (int us = 100; sleeps_so_far() == before; us *= 2)
		usleep(us);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[0], "chick")) {
		peep();
		return 0;
	}
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(!sched_setaffinity(0, sizeof(one), &one));
	for (int i = 0; i < PARENTS; i++) {
		if (fork() == 0) {
			hatch(number_argument(argc, argv, 1, 400) / PARENTS);
			return 0;
		}
	}
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, pester, NULL));
	while (wait(NULL) > 0)
		continue;
	return 0;
}
