#include "base/stall.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/clock.h"

static bool initialised;
static atomic_bool ending;
/* After one write has given up, no other waits: the messages may go to the same pipe. */
static atomic_bool gave_up;

static void do_nothing(__attribute__((unused)) int number)
{
}

/* Every thread blocks SIGURG except while it writes, so the signal finds the one that is stuck. */
static void mask_interrupts(int how)
{
	if (!initialised)
		return;
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGURG);
	pthread_sigmask(how, &set, NULL);
}

void stall_init(void)
{
	initialised = true;
	mask_interrupts(SIG_BLOCK);
	sigaction(SIGURG, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
}

void stall_interrupt(void)
{
	ending = true;
	kill(getpid(), SIGURG);
}

/* Like write(), which returns early with a count if it is interrupted after any progress. */
static ssize_t write_some(int fd, const char *data, size_t size)
{
	for (uint64_t deadline_ns = 0;;) {
		ssize_t written = write(fd, data, size);
		if (written >= 0 || errno != EINTR)
			return written;
		if (!ending)
			continue;
		if (!deadline_ns) {
			deadline_ns = monotonic_ns() + (gave_up ? 0 : STALL_SECONDS * NS_PER_S);
		} else if (monotonic_ns() >= deadline_ns) {
			gave_up = true;
			errno = ECANCELED;
			return -1;
		}
	}
}

int stall_write(int fd, const void *data, size_t size)
{
	if (!size)
		return 0;
	ssize_t written = 0;
	mask_interrupts(SIG_UNBLOCK);
	for (size_t done = 0; done < size && written >= 0; done += written)
		written = write_some(fd, (const char *)data + done, size - done);
	mask_interrupts(SIG_BLOCK);
	return written < 0 ? -1 : 0;
}
