#include "collectors/common/stop.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include "base/alloc.h"
#include "base/clock.h"

struct stop {
	struct command *command;
	int epoll, signals, timer;
	bool requested;
};

static int open_signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	/* A blocked signal is queued even if ignored, which would undo nohup. */
	struct sigaction hangup;
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static int watch(const struct stop *stop, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };
	return fd < 0 ? -1 : epoll_ctl(stop->epoll, EPOLL_CTL_ADD, fd, &event);
}

struct stop *stop_create(struct command *command, struct error *err)
{
	struct stop *stop = xmalloc(sizeof(*stop));
	*stop = (struct stop){
		.command = command,
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.signals = open_signals(),
		.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
	};
	if (stop->epoll < 0 || watch(stop, stop->signals) || watch(stop, stop->timer) ||
	    (command && watch(stop, command_fd(command)))) {
		error_format_errno(err, "cannot watch for signals");
		stop_destroy(stop);
		return NULL;
	}
	return stop;
}

void stop_destroy(struct stop *stop)
{
	if (!stop)
		return;
	close_fd(&stop->epoll);
	close_fd(&stop->signals);
	close_fd(&stop->timer);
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

/* A terminal signals the whole process group, except that a hangup goes to the session's leader. */
static bool command_has_had(const struct stop *stop, const struct signalfd_siginfo *signal)
{
	if (signal->ssi_code != SI_KERNEL || getpgid(command_pid(stop->command)) != getpgrp())
		return false;
	return signal->ssi_signo != SIGHUP || getsid(0) != getpid();
}

static void take_signals(struct stop *stop)
{
	struct signalfd_siginfo signal;
	while (read(stop->signals, &signal, sizeof(signal)) == sizeof(signal)) {
		stop->requested = true;
		if (stop->command && !command_has_had(stop, &signal))
			command_signal(stop->command, (int)signal.ssi_signo);
	}
}

bool stop_requested(struct stop *stop)
{
	struct epoll_event event;
	if (epoll_wait(stop->epoll, &event, 1, 0) > 0) {
		stop->requested = true;
		take_signals(stop);
	}
	return stop->requested;
}

int stop_wait_for_command(struct stop *stop)
{
	struct pollfd fds[] = {
		{ .fd = command_fd(stop->command), .events = POLLIN },
		{ .fd = stop->signals, .events = POLLIN },
	};
	while (!fds[0].revents && (poll(fds, ARRAY_SIZE(fds), -1) >= 0 || errno == EINTR))
		take_signals(stop);
	return command_wait(stop->command);
}
