/*
 * Programs that keep what others wait for, and those others. KIND is flock, posix or ofd. Each says
 * on standard output when it is ready.
 *
 *   hoarder keep KIND FILE      locks the file for good
 *   hoarder want KIND FILE      waits for that lock
 *   hoarder poll KIND FILE      tries for it every 5 ms
 *   hoarder cross MINE THEIRS   locks one file, and then waits for another once that is locked
 *   hoarder mute FIFO r|w       opens that end, and never uses it
 *   hoarder shared FILE keep|want   takes a mutex that lies in the file, for good
 *   hoarder semaphores          two threads take two semaphores in opposite orders
 *   hoarder trio                three threads wait for one mutex that a fourth keeps
 *   hoarder timed MS            a thread tries for a mutex, 10 ms at a time, that is kept this long
 *   hoarder alarmed MS          a read that an alarm interrupts every 10 ms gets its byte after
 * that
 */
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "testdata/workloads/workload.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int open_file(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	CHECK(fd >= 0);
	return fd;
}

FRAME bool lock_ledger(const char *kind, int fd, bool waits)
{
	struct flock whole = { .l_type = F_WRLCK };
	if (strcmp(kind, "flock") == 0)
		return !flock(fd, LOCK_EX | (waits ? 0 : LOCK_NB));
	if (strcmp(kind, "ofd") == 0)
		return !fcntl(fd, waits ? F_OFD_SETLKW : F_OFD_SETLK, &whole);
	return !fcntl(fd, waits ? F_SETLKW : F_SETLK, &whole);
}

FRAME void forget_to_release(void)
{
	put_byte(STDOUT_FILENO);
	while (!usleep(40000))
		continue;
}

FRAME void keep(char **words)
{
	CHECK(lock_ledger(words[0], open_file(words[1]), true));
	forget_to_release();
}

FRAME void want(char **words)
{
	put_byte(STDOUT_FILENO);
	CHECK(lock_ledger(words[0], open_file(words[1]), true));
}

FRAME void poll_ledger(char **words)
{
	put_byte(STDOUT_FILENO);
	for (int fd = open_file(words[1]); !lock_ledger(words[0], fd, false);)
		usleep(5000);
}

FRAME void cross(char **words)
{
	int theirs = open_file(words[1]);
	CHECK(lock_ledger("flock", open_file(words[0]), true));
	put_byte(STDOUT_FILENO);
	while (lock_ledger("flock", theirs, false)) {
		flock(theirs, LOCK_UN);
		usleep(5000);
	}
	lock_ledger("flock", theirs, true);
}

FRAME void mute(char **words)
{
	CHECK(open(words[0], words[1][0] == 'r' ? O_RDONLY : O_WRONLY) >= 0);
	forget_to_release();
}

FRAME void take_shared(char **words)
{
	int fd = open_file(words[0]);
	CHECK(!ftruncate(fd, sizeof(pthread_mutex_t)));
	pthread_mutex_t *shared =
		mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(shared != MAP_FAILED);
	if (strcmp(words[1], "keep") == 0) {
		pthread_mutexattr_t sharing;
		pthread_mutexattr_init(&sharing);
		pthread_mutexattr_setpshared(&sharing, PTHREAD_PROCESS_SHARED);
		pthread_mutex_init(shared, &sharing);
	} else {
		put_byte(STDOUT_FILENO);
	}
	pthread_mutex_lock(shared);
	forget_to_release();
}

static sem_t scanner, printer;
static pthread_barrier_t both_have_one;

FRAME void *scan_then_print(void *unused)
{
	sem_wait(&scanner);
	pthread_barrier_wait(&both_have_one);
	sem_wait(&printer);
	return unused;
}

FRAME void *print_then_scan(void *unused)
{
	sem_wait(&printer);
	pthread_barrier_wait(&both_have_one);
	put_byte(STDOUT_FILENO);
	sem_wait(&scanner);
	return unused;
}

FRAME void semaphores(char **words)
{
	sem_init(&scanner, 0, 1);
	sem_init(&printer, 0, 1);
	pthread_barrier_init(&both_have_one, NULL, 2);
	spawn_thread(scan_then_print, words);
	pthread_join(spawn_thread(print_then_scan, words), NULL);
}

FRAME void *join_queue(void *unused)
{
	pthread_mutex_lock(&mutex);
	return unused;
}

FRAME void trio(char **words)
{
	pthread_mutex_lock(&mutex);
	for (int i = 0; i < 3; i++)
		spawn_thread(join_queue, words);
	forget_to_release();
}

FRAME void *rebuild_index(void *milliseconds)
{
	name_thread("indexer");
	usleep(strtol(milliseconds, NULL, 10) * 1000);
	return NULL;
}

FRAME void *lock_and_rebuild(void *milliseconds)
{
	pthread_mutex_lock(&mutex);
	pthread_barrier_wait(&both_have_one);
	rebuild_index(milliseconds);
	pthread_mutex_unlock(&mutex);
	return NULL;
}

FRAME void try_patiently(char **words)
{
	pthread_barrier_init(&both_have_one, NULL, 2);
	spawn_thread(lock_and_rebuild, words[0]);
	pthread_barrier_wait(&both_have_one);
	struct timespec until;
	do {
		long long ns = clock_ns(CLOCK_REALTIME) + 10000000;
		until = (struct timespec){ ns / 1000000000, ns % 1000000000 };
	} while (pthread_mutex_timedlock(&mutex, &until) == ETIMEDOUT);
}

static void ignore(int number)
{
	(void)number;
}

FRAME void read_through_alarms(char **words)
{
	int ends[2];
	CHECK(!pipe(ends));
	if (!fork()) {
		rebuild_index(words[0]);
		put_byte(ends[1]);
		_exit(0);
	}
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 10000 }, { 0, 10000 } }, NULL);
	while (!get_byte(ends[0]))
		continue;
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = { { "keep", keep },
					     { "want", want },
					     { "poll", poll_ledger },
					     { "cross", cross },
					     { "mute", mute },
					     { "shared", take_shared },
					     { "semaphores", semaphores },
					     { "trio", trio },
					     { "timed", try_patiently },
					     { "alarmed", read_through_alarms },
					     { 0 } };
	return argc < 2 ? 2 : run_mode(modes, argv);
}
