/*
 * Loads that strain a recorder's bookkeeping. Each prints one number.
 *
 *   churn threads N MS   N threads in a ring pass bytes on for that long; prints the passes
 *   churn execs RATE MS  starts that many programs a second for that long; prints how many
 *   churn forks 0 MS     each process starts the next and exits, for that long; prints how many
 *   churn stacks N MS    sleeps N calls deep, never in the same stack; prints the sleeps
 *   churn life 0 MS      a thread computes and sleeps by turns; prints its life in nanoseconds
 *   churn usurp 0 MS     a second thread sleeps, then execs a program that sleeps; prints the pid
 */
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>

#include "testdata/workloads/workload.h"

#define SELF "/proc/self/exe"

enum {
	MS = 1000 * 1000,
	TOKENS = 32,
	STACK_SIZE = 64 << 10
};

static long number, milliseconds;
static long long start_ns;
static sem_t *turns;
static atomic_long passes;

static int time_is_up(void)
{
	return clock_ns(CLOCK_MONOTONIC) - start_ns > milliseconds * (long long)MS;
}

FRAME void *pass_on(void *turn)
{
	sem_t *next = turns + ((sem_t *)turn - turns + 1) % number;
	while (sem_wait(turn) == 0) {
		passes++;
		sem_post(next);
	}
	return NULL;
}

static long threads(void)
{
	turns = calloc(number, sizeof(*turns));
	pthread_attr_t small;
	CHECK(turns && !pthread_attr_init(&small) &&
	      !pthread_attr_setstacksize(&small, STACK_SIZE + PTHREAD_STACK_MIN));
	for (long i = 0; i < number; i++) {
		pthread_t thread;
		CHECK(!sem_init(&turns[i], 0, 0) &&
		      !pthread_create(&thread, &small, pass_on, &turns[i]));
	}
	for (long token = 0; token < TOKENS; token++)
		sem_post(&turns[token * number / TOKENS]);
	usleep(milliseconds * 1000);
	return passes;
}

static long execs(void)
{
	long started = 0;
	for (; !time_is_up(); started++) {
		long long early_ns =
			start_ns + started * 1000 * MS / number - clock_ns(CLOCK_MONOTONIC);
		if (early_ns > 0)
			usleep(early_ns / 1000);
		if (fork() == 0) {
			execl(SELF, "churn", "nap", "0", "0", NULL);
			_exit(1);
		}
		while (waitpid(-1, NULL, WNOHANG) > 0)
			continue;
	}
	while (wait(NULL) > 0)
		continue;
	return started;
}

FRAME long nap(void)
{
	usleep(milliseconds * 1000 + 100);
	_exit(0);
}

/* Each call goes on from one of two places, so the path down is a random number. */
FRAME long wander(long depth)
{
	if (!depth)
		return usleep(1);
	if (random() % 2)
		return wander(depth - 1) + 1;
	return wander(depth - 1) ^ random();
}

static long stacks(void)
{
	long sleeps = 0;
	for (; !time_is_up(); sleeps++)
		wander(number);
	return sleeps;
}

static long forks(void)
{
	long forked = 0;
	CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	if (fork() == 0) {
		while (!time_is_up() && fork() == 0)
			continue;
		_exit(0);
	}
	while (wait(NULL) > 0)
		forked++;
	return forked;
}

FRAME void *live(void *life_ns)
{
	name_thread("mortal");
	long long born_ns = clock_ns(CLOCK_MONOTONIC);
	while (!time_is_up()) {
		for (long long until = clock_ns(CLOCK_MONOTONIC) + 3LL * MS;
		     clock_ns(CLOCK_MONOTONIC) < until;)
			continue;
		usleep(5000);
	}
	*(long *)life_ns = (long)(clock_ns(CLOCK_MONOTONIC) - born_ns);
	return NULL;
}

static long in_a_thread(void *(*work)(void *))
{
	long result = 0;
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, work, &result) && !pthread_join(thread, NULL));
	return result;
}

static long life(void)
{
	return in_a_thread(live);
}

FRAME void *take_over(void *unused)
{
	char text[24];
	snprintf(text, sizeof(text), "%ld", milliseconds);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	usleep(milliseconds * 1000);
	execl(SELF, "churn", "nap", "0", text, NULL);
	return unused;
}

static long usurp(void)
{
	return in_a_thread(take_over);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		long (*run)(void);
	} loads[] = { { "threads", threads }, { "execs", execs },   { "nap", nap },
		      { "forks", forks },     { "stacks", stacks }, { "life", life },
		      { "usurp", usurp } };
	number = number_argument(argc, argv, 2, 1);
	milliseconds = number_argument(argc, argv, 3, 100);
	start_ns = clock_ns(CLOCK_MONOTONIC);
	for (size_t i = 0; argc > 1 && i < sizeof(loads) / sizeof(*loads); i++) {
		if (strcmp(argv[1], loads[i].name) == 0) {
			printf("%ld\n", loads[i].run());
			return 0;
		}
	}
	return 2;
}
