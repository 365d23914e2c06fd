#include "cli/step.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/input.h"
#include "base/program.h"
#include "base/vec.h"

static bool connect_streams(const struct step *step)
{
	if (step->input_name &&
	    (lseek(step->input_fd, 0, SEEK_SET) < 0 || dup2(step->input_fd, STDIN_FILENO) < 0 ||
	     setenv(INPUT_ALREADY_OPEN, step->input_name, 1)))
		return false;
	return dup2(step->output_fd, STDOUT_FILENO) >= 0;
}

static _Noreturn void become_step(const struct step *step, const char *path, pid_t parent)
{
	VEC(const char *) argv = { 0 };
	vec_push(&argv, path);
	for (const char *const *argument = step->arguments; *argument; argument++)
		vec_push(&argv, *argument);
	vec_push(&argv, NULL);

	/* The death signal comes last, since a change of user clears it. */
	if (connect_streams(step) && !(step->as_invoker && program_become_sudo_user()) &&
	    !prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent)
		execv(path, (char *const *)argv.items);
	program_note("cannot run %s: %s", path, strerror(errno));
	_exit(STATUS_FAILED);
}

/* `signals` are blocked. Returns the status as waitpid() gives it. */
static int wait_passing_signals(pid_t child, const sigset_t *signals)
{
	int status = 0;
	while (!waitpid(child, &status, WNOHANG)) {
		siginfo_t info;
		int number = sigwaitinfo(signals, &info);
		/* Ctrl-C goes to the whole group. A hangup goes only to the session's leader. */
		bool had_it = number == SIGINT && info.si_code == SI_KERNEL;
		if (number > 0 && number != SIGCHLD && !had_it)
			kill(child, number);
	}
	/* What ended the step may have come here too, and must not end this program afterwards. */
	while (sigtimedwait(signals, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	return status;
}

int step_run(const struct step *step, struct error *err)
{
	AUTO_FREE char *path = program_sibling(step->verb, err);
	if (!path)
		return -1;

	/* These are blocked and not caught, so that the command inherits their dispositions. */
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD };
	sigset_t signals, before;
	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&signals, numbers[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, &before);

	pid_t parent = getpid(), child = fork();
	int status = child > 0 ? wait_passing_signals(child, &signals) : 0;
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (child < 0)
		return error_errno(err, "cannot start %s", path);
	if (!child)
		become_step(step, path, parent);
	if (!WIFSIGNALED(status))
		return WEXITSTATUS(status);
	if (WTERMSIG(status) != SIGINT && WTERMSIG(status) != SIGPIPE)
		program_note("%s ended early: %s", step->verb, strsignal(WTERMSIG(status)));
	return 128 + WTERMSIG(status);
}

int step_invoker_can_write(const char *path, struct error *err)
{
	enum {
		CAN,
		CANNOT,
		STILL_ROOT
	};
	pid_t child = fork();
	if (!child) {
		if (program_become_sudo_user())
			_exit(STILL_ROOT);
		bool can =
			program_sibling("run", err) && !access(dirname(xstrdup(path)), W_OK | X_OK);
		_exit(can ? CAN : CANNOT);
	}
	int status;
	if (child < 0 || waitpid(child, &status, 0) != child)
		return error_errno(err, "cannot start a process");
	if (!WIFEXITED(status) || WEXITSTATUS(status) == STILL_ROOT)
		return error_set(
			err,
			"cannot become the user who called sudo, to read the capture as that user; run `wakechain explain` without sudo");
	return WEXITSTATUS(status) == CAN;
}
