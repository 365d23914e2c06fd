/*
 * usage: pingpong [ROUND_TRIPS [CPU [SECONDS]]]
 *
 * Two threads bounce a byte over pipes on one CPU, as fast as they can: the worst case for a
 * tracer. With SECONDS they stop then at the latest. Prints the round trips, the CPU time of each
 * in nanoseconds, and the switches that the kernel counted.
 */
#include <sched.h>
#include <sys/resource.h>

#include "testdata/workloads/workload.h"

static int there[2], back[2];

FRAME void *echo(void *unused)
{
	name_thread("pong");
	while (get_byte(there[0]))
		put_byte(back[1]);
	return unused;
}

FRAME long bounce(long round_trips, long long deadline_ns)
{
	long done = 0;
	for (; done < round_trips; done++) {
		if (deadline_ns && done % 4096 == 0 && clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			break;
		put_byte(there[1]);
		CHECK(get_byte(back[0]));
	}
	return done;
}

int main(int argc, char **argv)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(number_argument(argc, argv, 2, sched_getcpu()), &cpus);
	CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus) && !pipe(there) && !pipe(back));
	name_thread("ping");
	pthread_t other;
	CHECK(!pthread_create(&other, NULL, echo, NULL));

	long long seconds = number_argument(argc, argv, 3, 0);
	long long cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	long done = bounce(number_argument(argc, argv, 1, 100000),
			   seconds ? clock_ns(CLOCK_MONOTONIC) + seconds * 1000000000 : 0);
	cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns;
	close(there[1]);
	pthread_join(other, NULL);

	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld %lld %ld\n", done, done ? cpu_ns / done : 0, usage.ru_nvcsw + usage.ru_nivcsw);
	return 0;
}
