/*
 * usage: waits_on descriptors|futex_wait|futex_waitv COUNT
 *
 * Prints what it is going to wait on, as a recording should name it, and then waits for good, each
 * wait in a thread of its own. With descriptors those are COUNT timerfds and COUNT eventfds. It
 * ends when its input does, and with status 77 if the kernel lacks the call.
 */
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "testdata/workloads/workload.h"

/* Older headers have none of these. The numbers are the same on every architecture. */
enum {
	CALL_FUTEX_WAITV = 449,
	CALL_FUTEX_WAIT = 455,
	PRIVATE_32_BITS = 0x82,
	MOST = 16
};

static uint32_t words[MOST];
static long count;

FRAME void *read_descriptor(void *fd)
{
	uint64_t value;
	CHECK(read(*(int *)fd, &value, sizeof(value)) == sizeof(value));
	return NULL;
}

FRAME void *wait_on_one(void *unused)
{
	syscall(CALL_FUTEX_WAIT, words, 0L, (long)UINT32_MAX, PRIVATE_32_BITS, NULL, 0);
	exit(errno == ENOSYS ? 77 : 1);
	return unused;
}

FRAME void *wait_on_many(void *unused)
{
	struct {
		uint64_t expected, address, flags;
	} list[MOST] = { 0 };
	for (long i = 0; i < count; i++) {
		list[i].address = (uintptr_t)&words[i];
		list[i].flags = PRIVATE_32_BITS;
	}
	syscall(CALL_FUTEX_WAITV, list, count, 0, NULL, 0);
	exit(errno == ENOSYS ? 77 : 1);
	return unused;
}

static void start(void *(*wait)(void *), void *argument)
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, wait, argument));
}

int main(int argc, char **argv)
{
	static int fds[2 * MOST];
	count = number_argument(argc, argv, 2, 1);
	CHECK(argc > 1 && count > 0 && count <= MOST);
	if (!strcmp(argv[1], "descriptors")) {
		for (long i = 0; i < 2 * count; i++) {
			fds[i] = i % 2 ? eventfd(0, 0) : timerfd_create(CLOCK_MONOTONIC, 0);
			printf("[%s] (fd %d of pid %d)\n", i % 2 ? "eventfd" : "timerfd", fds[i],
			       getpid());
			start(read_descriptor, &fds[i]);
		}
	} else {
		for (long i = 0; i < count; i++)
			printf("%p\n", (void *)&words[i]);
		start(strcmp(argv[1], "futex_wait") ? wait_on_many : wait_on_one, NULL);
	}
	fflush(stdout);
	while (get_byte(STDIN_FILENO))
		continue;
	return 0;
}
