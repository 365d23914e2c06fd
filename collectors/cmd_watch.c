/* wakechain watch: a recording that keeps its last seconds in memory, and saves them for a stall.
 */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/folder.h"
#include "base/program.h"
#include "collectors/record/arguments.h"
#include "collectors/record/recording.h"
#include "collectors/watch/watcher.h"

#define DEFAULT_FOLDER "wakechain-saves"
#define DEFAULT_KEEP_NS (30 * NS_PER_S)

static const char doc[] =
	"Keep the last seconds in memory, and save them when something stalls.\v"
	"Each save is FOLDER/STAMP.data, a capture with names, and FOLDER/STAMP.txt, its explanation. It "
	"is made when the stall ends, or half of --keep after it became one; stalls that overlap share "
	"a save. SIGUSR1 saves at once. Idle waits, long polls and streams are no stalls. With --cgroup "
	"it follows a service across restarts. With --every alone, nothing is attached between windows.\n\n"
	"Examples:\n"
	"  sudo wakechain watch --cgroup system.slice/shop.service --slower-than 500ms\n"
	"      save whenever a request of that service takes half a second\n"
	"  sudo wakechain watch -p 812 --stalled 2s --exec ./notify\n"
	"      save when a thread is stuck, and run ./notify STAMP.data STAMP.txt\n"
	"  sudo wakechain watch -a --every 60s --keep 2\n"
	"      two seconds of the whole machine each minute\n\n"
	"Overhead: a little less than that of `record`, and about a second of CPU time for each million "
	"events in a window that is checked or saved.";

enum {
	KEY_KEEP = 0x200,
	KEY_SLOWER_THAN,
	KEY_STALLED,
	KEY_EVERY,
	KEY_MAX_DISK,
	KEY_EXEC,
	KEY_EXEC_TIMEOUT,

	DEFAULT_MAX_DISK = 1 << 30,
	LARGEST_HEAP_BLOCK = 64 << 10,
	DEFAULT_EXEC_SECONDS = 60,
	LONGEST_EXEC_SECONDS = 86400,
};

static const struct argp_option option_table[] = {
	{ "output", 'o', "FOLDER", 0, "Where to save (default " DEFAULT_FOLDER ")", 0 },
	{ "keep", KEY_KEEP, "SECONDS", 0,
	  "How much a save holds (default 30, or three times the longer TIME)", 0 },
	{ "slower-than", KEY_SLOWER_THAN, "TIME", 0,
	  "Save when a request takes this long, as 500ms", 0 },
	{ "stalled", KEY_STALLED, "TIME", 0, "Save when a wait that is not idle lasts this long",
	  0 },
	{ "every", KEY_EVERY, "TIME", 0, "Save one window in each such period", 0 },
	{ "max-disk", KEY_MAX_DISK, "SIZE", 0, "Remove the oldest saves beyond this (default 1G)",
	  0 },
	{ "exec", KEY_EXEC, "COMMAND", 0, "Run this after each save, with the two paths added", 0 },
	{ "exec-timeout", KEY_EXEC_TIMEOUT, "TIME", 0, "Kill that after this long (default 60s)",
	  0 },
	{ 0 },
};

struct watch {
	struct recorder_arguments arguments;
	struct watch_options options;
	const char *hook_command;
	uint64_t hook_timeout_ns;
	struct watcher *watcher;
	uint64_t period_start_ns;
};

static bool has_limits(const struct watch *watch)
{
	return watch->options.saver.limits.request_ns || watch->options.saver.limits.wait_ns;
}

static void check_options(struct argp_state *state, struct watch *watch)
{
	struct watch_options *options = &watch->options;
	uint64_t longest_ns = MAX(options->saver.limits.request_ns, options->saver.limits.wait_ns);
	if (!options->keep_ns)
		options->keep_ns = MAX(MIN(DEFAULT_KEEP_NS, options->every_ns ?: UINT64_MAX),
				       3 * MIN(longest_ns, INT64_MAX / 3));
	if (longest_ns > options->keep_ns / 2)
		argp_error(state, "a stall of %s needs a --keep of twice that or more",
			   text_duration(longest_ns).text);
	if (options->every_ns && options->every_ns < options->keep_ns)
		argp_error(state, "--every must be at least as long as --keep");
	if (options->saver.limits.request_ns && !watch->arguments.session.requests)
		argp_error(state, "--slower-than needs the requests that --no-requests leaves out");
}

/* A bare number could be meant as seconds or as milliseconds. */
static uint64_t parse_limit(struct argp_state *state, const char *text)
{
	uint64_t ns = 0;
	if (!text_to_duration(text, 0, &ns) || !ns)
		argp_error(state, "'%s' is not a time with its unit, as 500ms or 2s", text);
	return ns;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct watch *watch = state->input;
	struct saver *saver = &watch->options.saver;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &watch->arguments;
		return 0;
	case 'o':
		saver->saves.folder = argument;
		return 0;
	case KEY_KEEP:
		watch->options.keep_ns = live_parse_seconds(state, argument);
		return 0;
	case KEY_SLOWER_THAN:
		saver->limits.request_ns = parse_limit(state, argument);
		return 0;
	case KEY_STALLED:
		saver->limits.wait_ns = parse_limit(state, argument);
		return 0;
	case KEY_EVERY:
		watch->options.every_ns = live_parse_seconds(state, argument);
		return 0;
	case KEY_MAX_DISK:
		if (!text_to_size(argument, &saver->saves.most_bytes) || !saver->saves.most_bytes)
			argp_error(state, "'%s' is not a size, as 500M or 2G", argument);
		return 0;
	case KEY_EXEC:
		watch->hook_command = argument;
		return 0;
	case KEY_EXEC_TIMEOUT:
		watch->hook_timeout_ns =
			MIN(live_parse_seconds(state, argument), LONGEST_EXEC_SECONDS * NS_PER_S);
		return 0;
	case ARGP_KEY_END:
		check_options(state, watch);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int prepare(struct watch *watch, struct error *err)
{
	struct saver *saver = &watch->options.saver;
	AUTO_CLOSE int folder = folder_create(saver->saves.folder, err);
	if (folder < 0)
		return -1;
	if (faccessat(folder, ".", W_OK | X_OK, AT_EACCESS))
		return error_errno(err, "cannot save in %s", saver->saves.folder);
	if (watch->hook_command &&
	    !(saver->hook = hook_start(watch->hook_command, watch->hook_timeout_ns, err)))
		return -1;
	return 0;
}

static int begin(void *tool, __attribute__((unused)) const struct lifecycle *life,
		 struct record_sink *sink, struct error *err)
{
	struct watch *watch = tool;
	if (!watch->period_start_ns) {
		watch->period_start_ns = monotonic_ns();
		if (prepare(watch, err))
			return -1;
	}
	watch->watcher = watcher_start(&watch->options, sink, err);
	return watch->watcher ? 0 : -1;
}

static int begun(void *tool, __attribute__((unused)) struct error *err)
{
	const struct watch *watch = tool;
	const struct watch_options *options = &watch->options;
	program_note(
		"watching %s, and saving in %s%s; SIGUSR1 to pid %d saves now, and Ctrl-C ends it",
		watch->arguments.session.description, options->saver.saves.folder,
		has_limits(watch) || options->every_ns ? "" : " only when asked", getpid());
	return 0;
}

static int end(void *tool, const struct session_totals *totals, __attribute__((unused)) bool last,
	       __attribute__((unused)) struct error *err)
{
	struct watch *watch = tool;
	watcher_finish(watch->watcher);
	watch->watcher = NULL;
	if (totals->counts.lost_events)
		program_note("%s events were lost; try a larger --ring-size",
			     text_count(totals->counts.lost_events).text);
	return 0;
}

/* Leaves only the processes that are still there. Returns false if that is none. */
static bool has_target(struct target_options *target)
{
	size_t count = target->pids.count;
	target->pids.count = 0;
	for (size_t i = 0; i < count; i++)
		if (!kill(target->pids.items[i], 0) || errno != ESRCH)
			target->pids.items[target->pids.count++] = target->pids.items[i];
	return !count || target->pids.count;
}

/* Waits for the next period, or for SIGUSR1. A cgroup that is missing then only misses its turn. */
static bool pause_until_next_window(void *tool, const struct lifecycle *life)
{
	struct watch *watch = tool;
	struct target_options *target = &watch->arguments.common.target;
	malloc_trim(0);
	for (;;) {
		uint64_t now_ns = monotonic_ns(), every_ns = watch->options.every_ns;
		uint64_t left_ns = every_ns - (now_ns - watch->period_start_ns) % every_ns;
		struct pollfd fds[] = { { stop_fd(life->stop), POLLIN, 0 },
					{ watch->options.signal_fd, POLLIN, 0 } };
		struct timespec left = { (time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S) };
		ppoll(fds, ARRAY_SIZE(fds), &left, NULL);
		if (stop_requested(life->stop) || !has_target(target))
			return false;
		watch->options.only_reason =
			watcher_is_signalled(&watch->options) ? "SIGUSR1" : "--every";
		struct error err;
		if (!target->cgroup || !target_open(&(struct target){ 0 }, target, 0, &err))
			return true;
		program_note("no save this time: %s", err.message);
	}
}

static sigset_t first_mask;

static void restore_first_mask(void)
{
	sigprocmask(SIG_SETMASK, &first_mask, NULL);
}

/* Returns a descriptor from which SIGUSR1 is read. The watched command still gets its own. */
static int open_demands(void)
{
	sigset_t demand;
	sigemptyset(&demand);
	sigaddset(&demand, SIGUSR1);
	sigprocmask(SIG_BLOCK, &demand, &first_mask);
	pthread_atfork(NULL, NULL, restore_first_mask);
	return signalfd(-1, &demand, SFD_CLOEXEC | SFD_NONBLOCK);
}

int main(int argc, char **argv)
{
	static const struct argp_child children[] = { { .argp = &record_argp }, { 0 } };
	static const struct argp argp = { option_table, parse_option, "[-- COMMAND...]", doc,
					  .children = children };
	static const struct recording_steps steps = { false, begin, begun, end,
						      pause_until_next_window };
	struct watch watch = { .options.saver.saves = { DEFAULT_FOLDER, DEFAULT_MAX_DISK },
			       .hook_timeout_ns = DEFAULT_EXEC_SECONDS * NS_PER_S };
	struct recorder_arguments *arguments = &watch.arguments;
	live_parse("watch", &argp, argc, argv, &arguments->common, &watch);
	CLEANUP(buf_deinit) struct buf description = { 0 };
	recorder_arguments_describe(arguments, &description);
	arguments->common.target.follows_new_cgroup = true;
	/* The stacks of wakes tell what Go's scheduler does. */
	arguments->session.spares_short_waits = !arguments->session.goroutines;
	watch.options.only_reason =
		watch.options.every_ns && !has_limits(&watch) ? "--every" : NULL;

	/* Chunks of many sizes would leave holes in the heap that add up to several windows. */
	mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK);
	watch.options.signal_fd = open_demands();

	int status = recording_run(&steps, &watch, &arguments->common, &arguments->session);
	watcher_finish(watch.watcher);
	hook_finish(watch.options.saver.hook);
	close_fd(&watch.options.signal_fd);
	return status;
}
