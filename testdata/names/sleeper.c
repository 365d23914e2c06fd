/*
 * Sleeps under known names: main, outer_wait, inlined_wait, usleep. The tests of symbolize build it
 * in many ways.
 *
 * usage: sleeper [ROUNDS [FILE]]    5 rounds of 2 ms by default; creates FILE once it runs
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static inline __attribute__((always_inline)) int inlined_wait(void)
{
	return usleep(2000) + 1; /* the sleep */
}

static __attribute__((noinline)) int outer_wait(long rounds)
{
	int slept = 0;
	for (long i = 0; i < rounds; i++)
		slept += inlined_wait(); /* the inlined call */
	return slept;
}

int main(int argc, char **argv)
{
	if (argc > 2)
		close(creat(argv[2], 0600));
	return !outer_wait(argc > 1 ? strtol(argv[1], NULL, 10) : 5);
}
