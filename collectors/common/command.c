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
	/*
	 * A socket to the held process, which waits to read one byte from it, and writes a struct
	 * failure back if it cannot run the program. It is closed once the command is released.
	 */
	int gate;
	int status; /* This is negative until the process has been waited for. */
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
	/* If our parent left SIGCHLD ignored, the kernel would throw the exit status away. */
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
	close_fd(&command->gate);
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
	bool alive = send(command->gate, "", 1, MSG_NOSIGNAL) == 1;
	/* A successful exec closes the other end, so that there is nothing to read. */
	ssize_t size = alive ? receive(command->gate, &failure, sizeof(failure)) : -1;
	close_fd(&command->gate);
	if (size < 0)
		return error_set(err, "%s was killed before it had started", command->name);
	if (size != sizeof(failure))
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
	/* Unlike the pid, the pidfd cannot come to mean another process after the wait. */
	syscall(SYS_pidfd_send_signal, command->pidfd, signal, NULL, 0);
}

int command_wait(struct command *command)
{
	if (command->status >= 0)
		return command->status;
	bool held = command->gate >= 0;
	if (held)
		kill(command->pid, SIGKILL);
	close_fd(&command->gate);
	int status;
	if (TEMP_FAILURE_RETRY(waitpid(command->pid, &status, 0)) < 0 ||
	    (held && WTERMSIG(status) == SIGKILL))
		command->status = STATUS_TOOL_FAILED;
	else
		command->status =
			WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return command->status;
}
