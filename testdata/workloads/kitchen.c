/*
 * Programs in which the question is who, or where. Each says on standard output when it is ready.
 *
 *   kitchen titled FILE TITLE PADDING...   by turns locks the file for 200 ms under that title, and
 *                                          rests for 20 ms under another
 *   kitchen busy                 a server that works for 0.3 ms on each request of its one client
 *   kitchen reader NAME          a thread of that name reads a byte that comes every 20 ms
 *   kitchen crew                 three threads with numbered names take turns on a mutex
 *   kitchen spin NAME            uses a CPU under that name
 */
#include <fcntl.h>
#include <sys/file.h>

#include "testdata/workloads/workload.h"

static char *command_line;
static size_t command_line_size;
static int requests[2], replies[2];

static void set_title(const char *title)
{
	memset(command_line, 0, command_line_size);
	snprintf(command_line, command_line_size, "%s", title);
}

FRAME void simmer(long milliseconds)
{
	usleep(milliseconds * 1000);
}

FRAME void titled(char **words)
{
	int fd = open(words[0], O_RDWR | O_CREAT, 0600);
	char title[200];
	snprintf(title, sizeof(title), "%s", words[1]);
	while (words[1])
		words++;
	command_line_size = strchr(*words, '\0') - command_line;
	put_byte(STDOUT_FILENO);
	while (!flock(fd, LOCK_EX)) {
		set_title(title);
		simmer(200);
		flock(fd, LOCK_UN);
		set_title("kitchen: resting");
		usleep(20000);
	}
}

FRAME void chop_onions(void)
{
	burn_microseconds(300);
}

FRAME void *cook(void *unused)
{
	while (get_byte(requests[0])) {
		chop_onions();
		put_byte(replies[1]);
	}
	return unused;
}

FRAME void busy(char **words)
{
	CHECK(!pipe(requests) && !pipe(replies));
	spawn_thread(cook, words);
	put_byte(STDOUT_FILENO);
	do
		put_byte(requests[1]);
	while (get_byte(replies[0]));
}

FRAME void *take_orders(void *name)
{
	name_thread(name);
	put_byte(STDOUT_FILENO);
	while (get_byte(requests[0]))
		continue;
	return NULL;
}

FRAME void reader(char **words)
{
	CHECK(!pipe(requests));
	spawn_thread(take_orders, words[0]);
	while (!usleep(20000))
		put_byte(requests[1]);
}

FRAME void *share_the_stove(void *name)
{
	static pthread_mutex_t stove = PTHREAD_MUTEX_INITIALIZER;
	name_thread(name);
	while (!pthread_mutex_lock(&stove)) {
		simmer(10);
		pthread_mutex_unlock(&stove);
		usleep(200);
	}
	return NULL;
}

FRAME void crew(char **words)
{
	spawn_thread(share_the_stove, "cook 1 of 3");
	spawn_thread(share_the_stove, "cook 2 of 3");
	pthread_t last = spawn_thread(share_the_stove, *words ?: "cook 3 of 3");
	put_byte(STDOUT_FILENO);
	pthread_join(last, NULL);
}

FRAME void spin(char **words)
{
	name_thread(words[0]);
	put_byte(STDOUT_FILENO);
	for (;;)
		chop_onions();
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = { { "titled", titled }, { "busy", busy },
					     { "reader", reader }, { "crew", crew },
					     { "spin", spin },     { 0 } };
	command_line = argv[0];
	return argc < 2 ? 2 : run_mode(modes, argv);
}
