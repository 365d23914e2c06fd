/*
 * Calls of known number and length, for funclatency. It starts once standard input has ended.
 *
 *	calls spin COUNT US     prints the microseconds of each call, as seen inside it and outside
 *	calls recurse DEPTH     each level spins for 1 ms
 *	calls jump COUNT        half the calls leave by longjmp
 *	calls threads COUNT     all sleep at the same time, for 300 ms, in nap()
 *	calls empty COUNT       prints the CPU nanoseconds that a call takes
 *	calls getppid COUNT     the same for that system call
 */
#include <setjmp.h>
#include <string.h>

#include "testdata/workloads/workload.h"

#define MAX_THREADS 200

FRAME long spin_for(long us)
{
	long long start = clock_ns(CLOCK_MONOTONIC);
	long spent;
	while ((spent = (clock_ns(CLOCK_MONOTONIC) - start) / 1000) < us)
		continue;
	return spent;
}

FRAME long recurse(long depth)
{
	long spent = spin_for(1000);
	if (depth > 1)
		spent ^= recurse(depth - 1);
	__asm__ volatile("" : "+r"(spent));
	return spent;
}

FRAME void may_jump(jmp_buf *out)
{
	__asm__ volatile("");
	if (out)
		longjmp(*out, 1);
}

FRAME void catch_jump(long jump)
{
	jmp_buf out;
	if (!setjmp(out))
		may_jump(jump ? &out : NULL);
}

FRAME void *nap(void *unused)
{
	nanosleep(&(struct timespec){ .tv_nsec = 300000000 }, NULL);
	return unused;
}

FRAME void empty(void)
{
	__asm__ volatile("");
}

static void run_threads(long count)
{
	pthread_t threads[MAX_THREADS];
	for (long i = 0; i < count; i++)
		if (i == MAX_THREADS || pthread_create(&threads[i], NULL, nap, NULL))
			exit(1);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void measure_calls(long count, int in_kernel)
{
	long long start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (long i = 0; i < count; i++) {
		if (in_kernel)
			getppid();
		else
			empty();
	}
	printf("%lld\n", (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / (count ?: 1));
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	const char *mode = argv[1];
	long count = strtol(argv[2], NULL, 10);
	while (getchar() != EOF)
		continue;
	if (!strcmp(mode, "spin") && argc == 4) {
		while (count--) {
			long long start = clock_ns(CLOCK_MONOTONIC);
			long inside = spin_for(strtol(argv[3], NULL, 10));
			printf("%ld %lld\n", inside,
			       (clock_ns(CLOCK_MONOTONIC) - start) / 1000 + 1);
		}
	} else if (!strcmp(mode, "recurse")) {
		recurse(count);
	} else if (!strcmp(mode, "jump")) {
		while (count--)
			catch_jump(count % 2);
	} else if (!strcmp(mode, "threads")) {
		run_threads(count);
	} else if (!strcmp(mode, "empty") || !strcmp(mode, "getppid")) {
		measure_calls(count, *mode == 'g');
	} else {
		return 2;
	}
	return 0;
}
