#include "base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdarg.h>
#include <sys/auxv.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/stall.h"
#include "base/text.h"

/* Standard error belongs to the whole process, and so does what is known about it. */
static struct {
	char name[64];
	uint64_t next_progress_ns; /* 0: show none */
	bool progress_shown;
} self = { .name = "wakechain" };

static error_t parse_short_help(int key, __attribute__((unused)) char *arg,
				struct argp_state *state)
{
	if (key != 'h')
		return ARGP_ERR_UNKNOWN;
	argp_state_help(state, state->out_stream, ARGP_HELP_STD_HELP);
	return 0;
}

/* Otherwise a result could be opened as descriptor 2, and messages would land in it. */
static void fill_closed_streams(void)
{
	int fd;
	do
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close_fd(&fd);
}

void program_parse(const char *verb, const struct argp *argp, int argc, char **argv, void *options)
{
	fill_closed_streams();
	snprintf(self.name, sizeof(self.name), "wakechain %s", verb);
	if (isatty(STDERR_FILENO))
		self.next_progress_ns = monotonic_ns() + NS_PER_S;

	static const struct argp_option help_options[] = { { .key = 'h', .flags = OPTION_HIDDEN },
							   { 0 } };
	static const struct argp short_help = { .options = help_options,
						.parser = parse_short_help };
	const struct argp_child children[] = { { .argp = argp }, { .argp = &short_help }, { 0 } };
	argp_program_version = "wakechain " WAKECHAIN_VERSION;
	argp_err_exit_status = STATUS_USAGE;
	argv[0] = self.name;
	/* With no parser of its own, the top one hands its input to the first child. */
	const struct argp top = { .children = children };
	error_t status = argp_parse(&top, argc, argv, ARGP_IN_ORDER, NULL, options);
	if (status) {
		program_note("%s", strerror(status));
		exit(STATUS_USAGE);
	}
}

void program_take_file(struct argp_state *state, const char *argument, const char **path)
{
	if (*path)
		argp_error(state, "one FILE at most, but '%s' follows '%s'", argument, *path);
	*path = argument;
}

void program_note(const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		out_of_memory();

	CLEANUP(buf_deinit) struct buf line = { 0 };
	buf_printf(&line, "%s: ", self.name);
	/* A message may go on in an indented line; no other newline could pass for one of ours. */
	char *rest = text;
	for (char *end; (end = strstr(rest, "\n  ")); rest = end + 1) {
		*end = '\0';
		text_add_terminal(&line, rest);
		buf_add_char(&line, '\n');
	}
	text_add_terminal(&line, rest);
	buf_add_char(&line, '\n');
	program_progress_end();
	stall_write(STDERR_FILENO, line.data, line.size);
}

int program_fail(const struct error *err)
{
	program_note("%s", err->message);
	return STATUS_FAILED;
}

int program_finish(int status)
{
	program_progress_end();
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	program_note("cannot write standard output: %s", strerror(errno ? errno : EIO));
	return STATUS_FAILED;
}

char *program_sibling(const char *verb, struct error *err)
{
	AUTO_FREE char *folder = realpath("/proc/self/exe", NULL);
	if (!folder)
		folder = realpath((const char *)getauxval(AT_EXECFN), NULL);
	if (!folder) {
		error_format(err, "cannot tell where wakechain is installed; mount /proc");
		return NULL;
	}
	*strrchr(folder, '/') = '\0';

	static const char *const places[] = { "", "/../libexec/wakechain" };
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		char *path = xasprintf("%s%s/wakechain-%s", folder, places[i], verb);
		if (!access(path, X_OK))
			return path;
		free(path);
	}
	error_format(
		err,
		"'%s' is not part of this build: there is no wakechain-%s in %s; a full `make` builds it",
		verb, verb, folder);
	return NULL;
}

static bool id_from_environment(const char *name, unsigned *id)
{
	const char *text = getenv(name);
	uint64_t value;
	if (!text || !text_to_u64(text, &value) || value >= UINT32_MAX)
		return false;
	*id = value;
	return true;
}

bool program_sudo_user(uid_t *uid, gid_t *gid)
{
	return geteuid() == 0 && id_from_environment("SUDO_UID", uid) &&
	       id_from_environment("SUDO_GID", gid) && *uid != 0;
}

void program_give_to_sudo_user(int fd)
{
	uid_t uid;
	gid_t gid;
	/* Where owners cannot be set (FAT, NFS that squashes root), the result is still wanted. */
	if (program_sudo_user(&uid, &gid))
		(void)!fchownat(fd, "", uid, gid, AT_EMPTY_PATH);
}

int program_become_sudo_user(void)
{
	uid_t uid;
	gid_t gid;
	if (!program_sudo_user(&uid, &gid))
		return 0;
	const struct passwd *user = getpwuid(uid);
	if (user && (setenv("HOME", user->pw_dir, 1) || setenv("USER", user->pw_name, 1) ||
		     setenv("LOGNAME", user->pw_name, 1)))
		return -1;
	if (user ? initgroups(user->pw_name, gid) : setgroups(1, &gid))
		return -1;
	return setgid(gid) || setuid(uid) ? -1 : 0;
}

bool program_wants_colour(int fd)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
	return isatty(fd) && !(no_colour && *no_colour) && !(terminal && !strcmp(terminal, "dumb"));
}

void program_progress(const char *what, double fraction)
{
	if (!self.next_progress_ns || monotonic_ns() < self.next_progress_ns)
		return;
	self.next_progress_ns = monotonic_ns() + 100 * NS_PER_MS;
	self.progress_shown = true;
	if (fraction < 0)
		fprintf(stderr, "\r%s\033[K", what);
	else
		fprintf(stderr, "\r%s %d%%\033[K", what, (int)(100 * fraction));
}

void program_progress_end(void)
{
	if (!self.progress_shown)
		return;
	fputs("\r\033[K", stderr);
	self.progress_shown = false;
}
