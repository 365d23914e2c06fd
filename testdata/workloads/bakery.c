/*
 * A busy server that stalls when it is told to, and its clients.
 *
 *   bakery serve SOCKET ORDERS   Each connection gets a thread, and each request needs the oven's
 *                                lock. A line "CHORE MS" in the FIFO ORDERS makes the baker hold
 *                                that lock for so long: `nap`, `knead` (on a CPU), or `deliver`
 *                                (by a child process). Every 1024th request starts a program.
 *   bakery visit SOCKET N US     N clients, which pause that long after each request, and connect
 *                                again after 200
 */
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "testdata/workloads/workload.h"

enum {
	REQUESTS_PER_CONNECTION = 200,
	REQUESTS_PER_PROGRAM = 1024,
};

static pthread_mutex_t oven = PTHREAD_MUTEX_INITIALIZER;
static struct sockaddr_un address = { .sun_family = AF_UNIX };
static long pause_us;

FRAME void nap(long milliseconds)
{
	usleep(milliseconds * 1000);
}

FRAME void knead(long milliseconds)
{
	burn_microseconds(milliseconds * 1000);
}

FRAME void deliver(long milliseconds)
{
	char seconds[32];
	snprintf(seconds, sizeof(seconds), "%.3f", (double)milliseconds / 1000);
	pid_t pid;
	CHECK(!posix_spawnp(&pid, "sleep", NULL, NULL, (char *[]){ "sleep", seconds, NULL },
			    environ));
	waitpid(pid, NULL, 0);
}

FRAME void *take_orders(void *path)
{
	name_thread("baker");
	FILE *orders = fopen(path, "r+e");
	CHECK(orders);
	for (char line[64]; fgets(line, sizeof(line), orders);) {
		long milliseconds = strtol(strchrnul(line, ' '), NULL, 10);
		pthread_mutex_lock(&oven);
		(*line == 'n' ? nap : *line == 'k' ? knead : deliver)(milliseconds);
		pthread_mutex_unlock(&oven);
	}
	return NULL;
}

FRAME void *sell(void *connection)
{
	static long sold;
	int fd = *(int *)connection;
	free(connection);
	name_thread("seller");
	while (get_byte(fd)) {
		pthread_mutex_lock(&oven);
		long number = ++sold;
		pthread_mutex_unlock(&oven);
		if (number % REQUESTS_PER_PROGRAM == 0)
			deliver(0);
		if (write(fd, "x", 1) != 1)
			break;
	}
	close(fd);
	return NULL;
}

static void serve(char **words)
{
	signal(SIGPIPE, SIG_IGN);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", words[0]);
	unlink(address.sun_path);
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	CHECK(listener >= 0);
	CHECK(!bind(listener, (struct sockaddr *)&address, sizeof(address)) &&
	      !listen(listener, 128));
	spawn_thread(take_orders, words[1]);
	put_byte(STDOUT_FILENO);
	for (;;) {
		int *fd = malloc(sizeof(*fd));
		CHECK(fd && (*fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0);
		pthread_detach(spawn_thread(sell, fd));
	}
}

FRAME void *buy(__attribute__((unused)) void *unused)
{
	for (;;) {
		int fd = socket(AF_UNIX, SOCK_STREAM, 0);
		CHECK(fd >= 0);
		if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
			usleep(10 * 1000);
		for (int i = 0;
		     i < REQUESTS_PER_CONNECTION && write(fd, "x", 1) == 1 && get_byte(fd); i++)
			usleep(pause_us);
		close(fd);
	}
	return NULL;
}

static void visit(char **words)
{
	signal(SIGPIPE, SIG_IGN);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", words[0]);
	pause_us = strtol(words[2], NULL, 10);
	for (long count = strtol(words[1], NULL, 10); count > 1; count--)
		spawn_thread(buy, NULL);
	buy(NULL);
}

int main(__attribute__((unused)) int argc, char **argv)
{
	static const struct mode modes[] = { { "serve", serve }, { "visit", visit }, { 0 } };
	return run_mode(modes, argv);
}
