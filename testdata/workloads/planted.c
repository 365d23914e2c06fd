/*
 * Programs that are slow for one known reason: planted CASE [ROUNDS [ARGUMENT]].
 *
 *   lock      four threads queue on a mutex whose holder sleeps, beside an idle pool
 *   fsync     threads queue behind one that syncs a file here; prints what percentage of
 *             the syncs was spent off the CPU
 *   pipeline  three processes, of which the middle one computes most and the last nearly as much
 *   children  a slow child and a quicker one run side by side
 *   hog       spins four fifths of the time on CPU ARGUMENT
 *   victim    has a little work to do on CPU ARGUMENT
 *   server    answers slowly on loopback, and prints its port
 *   client    asks port ARGUMENT
 *   deadlock  two threads take two mutexes in opposite orders, beside an idle pool
 *   pool      hands a job to a pool now and then: nothing is slow
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "testdata/workloads/workload.h"

enum {
	MS = 1000 * 1000,
	THREADS = 4,
};

static long rounds, argument;
static long long sync_ns, sync_cpu_ns;
static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t both_hold;
static struct {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	int count;
} jobs = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0 };

FRAME void burn(long long ns)
{
	long long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		for (volatile int i = 0; i < 50000; i++)
			continue;
}

static pthread_t start(void *(*function)(void *), void *context)
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, function, context));
	return thread;
}

static void run_threads(void *(*function)(void *), int count)
{
	static int numbers[THREADS] = { 0, 1, 2, 3 };
	pthread_t threads[THREADS];
	for (int i = 0; i < count; i++)
		threads[i] = start(function, &numbers[i]);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

FRAME void *take_jobs(void *context)
{
	name_thread("helper");
	pthread_mutex_lock(&jobs.lock);
	for (; jobs.count >= 0; jobs.count--)
		while (!jobs.count)
			pthread_cond_wait(&jobs.changed, &jobs.lock);
	return context;
}

FRAME void *hand_out_jobs(void *context)
{
	name_thread("ticker");
	for (long i = 0; i < rounds; i++) {
		usleep(10000);
		pthread_mutex_lock(&jobs.lock);
		jobs.count++;
		pthread_mutex_unlock(&jobs.lock);
		pthread_cond_signal(&jobs.changed);
	}
	return context;
}

static pthread_t start_pool(void)
{
	for (int i = 0; i < 2 * THREADS; i++)
		start(take_jobs, NULL);
	return start(hand_out_jobs, NULL);
}

static void pool(void)
{
	pthread_join(start_pool(), NULL);
}

FRAME void sleep_with_lock(void)
{
	usleep(10000);
}

FRAME void *queue_on_lock(void *context)
{
	name_thread("locker");
	for (long i = 0; i < rounds; i++) {
		pthread_mutex_lock(&locks[0]);
		sleep_with_lock();
		pthread_mutex_unlock(&locks[0]);
		usleep(500);
	}
	return context;
}

static void lock(void)
{
	start_pool();
	run_threads(queue_on_lock, THREADS);
}

FRAME void save_log(int fd)
{
	long long start_ns = clock_ns(CLOCK_MONOTONIC), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	CHECK(!fdatasync(fd));
	sync_cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	sync_ns += clock_ns(CLOCK_MONOTONIC) - start_ns;
}

/* Only the sync is under the lock, and it has much to write. */
FRAME void *commit(void *context)
{
	static char entries[4 << 20];
	char path[] = { 'a' + *(int *)context, '\0' };
	name_thread("committer");
	int fd = open(path, O_WRONLY | O_CREAT, 0600);
	CHECK(fd >= 0);
	for (long i = 0; i < rounds; i++) {
		CHECK(pwrite(fd, entries, sizeof(entries), 0) > 0);
		pthread_mutex_lock(&locks[0]);
		save_log(fd);
		pthread_mutex_unlock(&locks[0]);
	}
	return NULL;
}

static void sync_log(void)
{
	run_threads(commit, THREADS);
	printf("%lld\n", 100 - 100 * sync_cpu_ns / sync_ns);
}

/* Each block costs `work_ns`. A descriptor of -1 is the end of the pipeline. */
FRAME void run_stage(const char *name, int from, int to, long long work_ns)
{
	static char block[1 << 16];
	name_thread(name);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (long i = 0; i < rounds; i++) {
		CHECK(from < 0 || read(from, block, sizeof(block)) > 0);
		burn(work_ns);
		CHECK(to < 0 || write(to, block, sizeof(block)) > 0);
	}
	exit(0);
}

static void wait_for_children(void)
{
	while (wait(NULL) > 0)
		continue;
}

static void pipeline(void)
{
	int first[2], second[2];
	CHECK(!pipe(first) && !pipe(second));
	if (!fork())
		run_stage("source", -1, first[1], 0);
	if (!fork())
		run_stage("squeezer", first[0], second[1], 10 * MS);
	if (!fork())
		run_stage("sink", second[0], -1, argument * MS);
	wait_for_children();
}

static void children(void)
{
	for (int slow = 0; slow < 2; slow++) {
		if (fork())
			continue;
		name_thread(slow ? "slow" : "quick");
		usleep(rounds * (slow ? 10000 : 6000));
		exit(0);
	}
	wait_for_children();
}

static void move_to_cpu(void)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(argument, &cpus);
	CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

static void hog(void)
{
	move_to_cpu();
	for (long i = 0; i < rounds; i++) {
		burn(8 * MS);
		usleep(2000);
	}
}

static void victim(void)
{
	move_to_cpu();
	burn(rounds * MS);
}

FRAME void look_up_answer(void)
{
	usleep(20000);
}

FRAME void *serve(void *context)
{
	int fd = *(int *)context;
	for (int client; (client = accept(fd, NULL, NULL)) >= 0; close(client)) {
		while (get_byte(client)) {
			look_up_answer();
			put_byte(client);
		}
	}
	return NULL;
}

static struct sockaddr_in loopback(void)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(argument),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static void server(void)
{
	struct sockaddr_in address = loopback();
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(fd >= 0 && !bind(fd, (struct sockaddr *)&address, size) && !listen(fd, THREADS) &&
	      !getsockname(fd, (struct sockaddr *)&address, &size));
	for (int i = 1; i < THREADS; i++)
		start(serve, &fd);
	dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
	serve(&fd);
}

FRAME void ask_server(int fd)
{
	put_byte(fd);
	CHECK(get_byte(fd));
}

static void client(void)
{
	struct sockaddr_in address = loopback();
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address)));
	for (long i = 0; i < rounds; i++) {
		ask_server(fd);
		usleep(5000);
	}
}

FRAME void *take_both(void *context)
{
	int first = *(int *)context;
	name_thread(first ? "right" : "left");
	pthread_mutex_lock(&locks[first]);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&locks[!first]);
	return NULL;
}

static void deadlock(void)
{
	start_pool();
	pthread_barrier_init(&both_hold, NULL, 2);
	run_threads(take_both, 2);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "lock", lock },         { "fsync", sync_log }, { "pipeline", pipeline },
		{ "children", children }, { "hog", hog },        { "victim", victim },
		{ "server", server },     { "client", client },  { "deadlock", deadlock },
		{ "pool", pool },
	};
	rounds = number_argument(argc, argv, 2, 10);
	argument = number_argument(argc, argv, 3, 0);
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			name_thread(argv[1]);
			cases[i].run();
			return 0;
		}
	}
	fprintf(stderr, "usage: %s CASE [ROUNDS [ARGUMENT]]\n", argv[0]);
	return 2;
}
