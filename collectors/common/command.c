#include "collectors/common/command.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/program.h"

struct command {
	const char *name;
	pid_t pid;
	int pidfd;
	/* Carries the release one way and a failure the other. Closed once released. */
	int gate;
	int status; /* negative until reaped */
};

struct failure {
	bool in_exec;
	int error;
};

static ssize_t receive(int gate, void *data, size_t size)
{
	return TEMP_FAILURE_RETRY(recv(gate, data, size, MSG_WAITALL));
}

static _Noreturn void launch(int gate, char *const *argv, bool as_root)
{
	struct failure failure;
	memset(&failure, 0, sizeof(failure));
	if (!as_root && program_become_sudo_user())
		failure.error = errno;
	char go;
	if (receive(gate, &go, 1) != 1)
		_exit(STATUS_TOOL_FAILED);
	if (!failure.error) {
		execvp(argv[0], argv);
		failure.in_exec = true;
		failure.error = errno;
	}
	send(gate, &failure, sizeof(failure), MSG_NOSIGNAL);
	if (!failure.in_exec)
		_exit(STATUS_TOOL_FAILED);
	_exit(failure.error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

struct command *command_start(char *const *argv, bool as_root, struct error *err)
{
	int gate[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate)) {
		error_format_errno(err, "cannot start %s", argv[0]);
		return NULL;
	}
	pid_t pid = fork();
	if (pid == 0) {
		close(gate[0]);
		launch(gate[1], argv, as_root);
	}
	/* If our parent left it ignored, the kernel would throw the status away. */
	signal(SIGCHLD, SIG_DFL);
	struct command *command = xmalloc(sizeof(*command));
	*command = (struct command){
		.name = argv[0],
		.pid = pid,
		.pidfd = pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, pid, 0),
		.gate = gate[0],
		.status = pid < 0 ? STATUS_TOOL_FAILED : -1,
	};
	if (command->pidfd < 0) {
		error_format_errno(err, "cannot start %s", argv[0]);
		command_destroy(command);
		command = NULL;
	}
	close(gate[1]);
	return command;
}

void command_destroy(struct command *command)
{
	if (!command)
		return;
	if (command->gate >= 0)
		command_wait(command);
	close_fd(&command->pidfd);
	free(command);
}

pid_t command_pid(const struct command *command)
{
	return command ? command->pid : 0;
}

int command_fd(const struct command *command)
{
	return command->pidfd;
}

int command_release(struct command *command, struct error *err)
{
	struct failure failure;
	/* A held process that a signal has killed is no failure here: its status tells. */
	bool failed = send(command->gate, "", 1, MSG_NOSIGNAL) == 1 &&
		      receive(command->gate, &failure, sizeof(failure)) == sizeof(failure);
	close_fd(&command->gate);
	if (!failed)
		return 0;
	if (!failure.in_exec)
		return error_set(
			err, "cannot run %s as the user who called sudo: %s; --as-root keeps root",
			command->name, strerror(failure.error));
	if (failure.error == ENOENT && !strchr(command->name, '/'))
		return error_set(err, "%s: command not found%s", command->name,
				 getenv("SUDO_UID") ? "; sudo resets PATH, so give its full path"
						    : "");
	return error_set(err, "cannot run %s: %s", command->name, strerror(failure.error));
}

void command_signal(const struct command *command, int signal)
{
	/* Until it is reaped, the id cannot be another's. */
	if (command->status < 0)
		kill(command->pid, signal);
}

int command_wait(struct command *command)
{
	bool held = command->gate >= 0;
	if (held)
		command_signal(command, SIGKILL);
	close_fd(&command->gate);
	if (command->status >= 0)
		return command->status;
	int status;
	if (TEMP_FAILURE_RETRY(waitpid(command->pid, &status, 0)) < 0 || held)
		command->status = STATUS_TOOL_FAILED;
	else
		command->status =
			WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return command->status;
}
