/*
 * Threads that want the same CPU, for runqslower. It starts once standard input has ended.
 *
 *	rivals hog MS        two threads, hog-1 and hog-2, each burn that much CPU time. Each prints
 *its id, and the count and nanoseconds of its waits by the kernel's own account. rivals bounce
 *COUNT  two threads bounce a byte; prints the CPU nanoseconds of a round trip rivals reuse PID runs
 *a process called "heir" with that id, which sleeps a few times rivals count-sigint  prints
 *"ready", then how many SIGINTs came in half a second from the first
 */
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#include "testdata/workloads/workload.h"

static long amount;
static int pipes[2][2];
static pthread_barrier_t both;
static volatile sig_atomic_t interrupts;

static void *hog(void *second)
{
	name_thread(second ? "hog-2" : "hog-1");
	pthread_barrier_wait(&both);
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < amount * 1000000)
		continue;
	char line[128] = "0 0 0", *field;
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	if (file && (!fgets(line, sizeof(line), file) || fclose(file)))
		exit(1);
	strtol(line, &field, 10);
	long wait_ns = strtol(field, &field, 10), waits = strtol(field, NULL, 10);
	dprintf(STDOUT_FILENO, "%d %ld %ld\n", gettid(), waits, wait_ns);
	return NULL;
}

static void *bounce(void *second)
{
	int side = !!second;
	char byte = 0;
	for (long i = 0; i < 2 * amount; i++)
		if ((i % 2 == side ? write(pipes[side][1], &byte, 1)
				   : read(pipes[!side][0], &byte, 1)) != 1)
			exit(1);
	return NULL;
}

static int run_pair(void *(*body)(void *))
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	pthread_t first, second;
	return sched_setaffinity(0, sizeof(one), &one) || pipe(pipes[0]) || pipe(pipes[1]) ||
	       pthread_barrier_init(&both, NULL, 2) || pthread_create(&first, NULL, body, NULL) ||
	       pthread_create(&second, NULL, body, &both) || pthread_join(first, NULL) ||
	       pthread_join(second, NULL);
}

static int reuse(pid_t pid)
{
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = (uintptr_t)&pid,
					.set_tid_size = 1 };
	name_thread("heir");
	long child = syscall(SYS_clone3, &arguments, sizeof(arguments));
	if (child)
		return child != pid || wait(NULL) != pid;
	for (int i = 0; i < 5; i++)
		usleep(1000);
	_exit(0);
}

static void count_interrupt(__attribute__((unused)) int number)
{
	interrupts++;
}

static int count_interrupts(void)
{
	signal(SIGINT, count_interrupt);
	dprintf(STDOUT_FILENO, "ready\n");
	for (int ticks = 0; ticks<50; ticks += interrupts> 0)
		usleep(10000);
	printf("interrupts: %d\n", interrupts);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "count-sigint"))
		return count_interrupts();
	if (argc != 3)
		return 2;
	amount = strtol(argv[2], NULL, 10);
	while (getchar() != EOF)
		continue;
	if (!strcmp(argv[1], "hog"))
		return run_pair(hog);
	if (!strcmp(argv[1], "reuse"))
		return reuse((pid_t)amount);
	long long start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	if (strcmp(argv[1], "bounce") != 0 || amount <= 0 || run_pair(bounce))
		return 1;
	printf("%lld\n", (clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start) / amount);
	return 0;
}
