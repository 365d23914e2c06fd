#include "collectors/common/stop.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/stall.h"

struct stop {
	struct command *command;
	/* `epoll` watches `signalled`, `timer` and the command. None of them is ever reset. */
	int epoll, signalled, timer;

	/* The thread reads `signals` until `finished` becomes readable. */
	pthread_t thread;
	bool has_thread;
	int signals, finished;
	bool waits_after_sigint;
};

static int open_signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	/* A blocked signal is queued even if it is ignored, which would defeat nohup. */
	struct sigaction hangup;
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* A terminal signals the whole process group, except that a hangup goes to the session's leader. */
static bool command_has_had(const struct stop *stop, const struct signalfd_siginfo *signal)
{
	if (signal->ssi_code != SI_KERNEL || getpgid(command_pid(stop->command)) != getpgrp())
		return false;
	return signal->ssi_signo != SIGHUP || getsid(0) != getpid();
}

/* Returns whether any of the signals means that a stalled reader is no longer waited for. */
static bool take_signals(struct stop *stop)
{
	bool urgent = false;
	struct signalfd_siginfo signal;
	while (read(stop->signals, &signal, sizeof(signal)) == sizeof(signal)) {
		if (stop->command && !command_has_had(stop, &signal))
			command_signal(stop->command, (int)signal.ssi_signo);
		eventfd_write(stop->signalled, 1);
		urgent |= signal.ssi_signo != SIGINT || !stop->waits_after_sigint;
		stop->waits_after_sigint = false;
	}
	return urgent;
}

static void *receive_signals(void *context)
{
	struct stop *stop = context;
	struct pollfd fds[] = { { .fd = stop->finished, .events = POLLIN },
				{ .fd = stop->signals, .events = POLLIN } };
	for (bool urgent = false; !fds[0].revents;) {
		poll(fds, ARRAY_SIZE(fds), urgent ? STALL_INTERRUPT_MS : -1);
		urgent |= take_signals(stop);
		if (urgent)
			stall_interrupt();
	}
	return NULL;
}

static int watch(const struct stop *stop, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };
	return fd < 0 ? -1 : epoll_ctl(stop->epoll, EPOLL_CTL_ADD, fd, &event);
}

/* Returns -1 with errno set. */
static int start(struct stop *stop)
{
	if (stop->epoll < 0 || stop->signals < 0 || stop->finished < 0 ||
	    watch(stop, stop->signalled) || watch(stop, stop->timer) ||
	    (stop->command && watch(stop, command_fd(stop->command))))
		return -1;
	stall_init();
	errno = pthread_create(&stop->thread, NULL, receive_signals, stop);
	stop->has_thread = errno == 0;
	return stop->has_thread ? 0 : -1;
}

struct stop *stop_create(struct command *command, bool may_be_paged, struct error *err)
{
	struct stop *stop = xmalloc(sizeof(*stop));
	*stop = (struct stop){
		.command = command,
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.signalled = eventfd(0, EFD_CLOEXEC),
		.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
		.signals = open_signals(),
		.finished = eventfd(0, EFD_CLOEXEC),
		.waits_after_sigint = may_be_paged,
	};
	if (start(stop) == 0)
		return stop;
	error_format_errno(err, "cannot watch for signals");
	stop_destroy(stop);
	return NULL;
}

void stop_destroy(struct stop *stop)
{
	if (!stop)
		return;
	if (stop->has_thread) {
		eventfd_write(stop->finished, 1);
		pthread_join(stop->thread, NULL);
	}
	int fds[] = { stop->epoll, stop->signalled, stop->timer, stop->signals, stop->finished };
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close_fd(&fds[i]);
	free(stop);
}

void stop_after(struct stop *stop, uint64_t duration_ns)
{
	struct itimerspec when = {
		.it_value = { (time_t)(duration_ns / NS_PER_S), (long)(duration_ns % NS_PER_S) },
	};
	timerfd_settime(stop->timer, 0, &when, NULL);
}

int stop_fd(const struct stop *stop)
{
	return stop->epoll;
}

bool stop_requested(const struct stop *stop)
{
	struct epoll_event event;
	return epoll_wait(stop->epoll, &event, 1, 0) > 0;
}
