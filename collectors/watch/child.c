#include "collectors/watch/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/input.h"
#include "base/program.h"
#include "base/text.h"
#include "collectors/common/unprivileged.h"

enum {
	CHILD_NICENESS = 10,
	STATUS_NOT_RUN = 127,
};

static bool connect_to(int fd, int standard)
{
	return dup2(fd < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : fd, standard) >= 0;
}

/* A hook is the user's own program, but the capabilities of a service are not meant for it. */
static int limit_privileges(const struct child *child)
{
	if (!child->is_hook)
		return unprivileged_become(true);
	return prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
		       ?: program_become_sudo_user();
}

static _Noreturn void become(const struct child *child)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	setpriority(PRIO_PROCESS, 0, CHILD_NICENESS);
	if (child->input_fd >= 0)
		lseek(child->input_fd, 0, SEEK_SET);
	if (!setpgid(0, 0) && connect_to(child->input_fd, STDIN_FILENO) &&
	    connect_to(child->output_fd, STDOUT_FILENO) &&
	    connect_to(child->error_fd, STDERR_FILENO) &&
	    !(child->input_name && setenv(INPUT_ALREADY_OPEN, child->input_name, 1)) &&
	    !limit_privileges(child))
		execv(child->argv[0], (char *const *)child->argv);
	_exit(STATUS_NOT_RUN);
}

int child_run(const struct child *child, struct error *err)
{
	pid_t pid = fork();
	if (pid < 0)
		return error_errno(err, "cannot start %s", child->name);
	if (!pid)
		become(child);
	AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	struct pollfd ended = { .fd = fd, .events = POLLIN };
	bool is_late = fd >= 0 &&
		       !TEMP_FAILURE_RETRY(poll(&ended, 1, (int)(child->timeout_ns / NS_PER_MS)));
	if (is_late)
		kill(-pid, SIGKILL);
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (is_late)
		return error_set(err, "%s was killed after %s", child->name,
				 text_duration(child->timeout_ns).text);
	if (WIFSIGNALED(status))
		return error_set(err, "%s ended early: %s", child->name,
				 strsignal(WTERMSIG(status)));
	return WEXITSTATUS(status) ? error_set(err, "%s failed with status %d", child->name,
					       WEXITSTATUS(status))
				   : 0;
}
