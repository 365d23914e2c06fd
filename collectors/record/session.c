#include "collectors/record/session.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/program.h"
#include "collectors/record/drain/census.h"
#include "collectors/record/drain/drain.h"
#include "collectors/record/drain/holder_search.h"
#include "collectors/record/drain/proc.h"
#include "collectors/record/drain/socket_search.h"
#include "collectors/record/probes.h"
#include "collectors/record/translate/translator.h"

#define TICK_NS (250 * NS_PER_MS)
/* How often titles are read. The first takes a hundredth of two CPUs from a busy database. */
#define TITLE_PERIOD_NS (30 * NS_PER_MS)
#define SPARING_TITLE_PERIOD_NS (90 * NS_PER_MS)

enum {
	/*
	 * Each round takes the CPU from the target, so rounds are rare. They come quickly for a
	 * while after a new file has appeared, since the next one may not exist for long.
	 */
	USUAL_WAIT_MS = 20,
	STARTING_WAIT_MS = 3,
	ALERT_WAIT_MS = 1,
	ALERT_ROUNDS = 10,
	ENROL_ATTEMPTS = 50,
	READER_NICENESS = -15, /* The drain must get its turn among thousands of threads. */
};

struct session {
	const struct session_options *options;
	struct probes probes;
	int epoll_fd;
	struct mapped_files *files;
	struct drain drain;
	struct holder_search holders;
	struct socket_search sockets;
	struct inspector *inspector; /* NULL without options.culprits */
	struct catalog *catalog;
	struct translator *translator;
	const atomic_bool *sink_full;
	struct sink_wishes *wishes; /* or NULL */
	uint64_t tick_ns;
};

static int watch(const struct session *session, int fd, uint32_t events, struct error *err)
{
	struct epoll_event wanted = { .events = events, .data.fd = fd };
	if (epoll_ctl(session->epoll_fd, EPOLL_CTL_ADD, fd, &wanted) < 0)
		return error_errno(err, "cannot wait for events");
	return 0;
}

/* Recording works without either of these, so failures are ignored. */
static void ask_for_resources(void)
{
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	if (getpriority(PRIO_PROCESS, 0) > READER_NICENESS)
		setpriority(PRIO_PROCESS, 0, READER_NICENESS);
}

static int run_census(struct session *session, enum record_pass pass, census_visitor *found,
		      struct error *err)
{
	return census_take(&session->probes, pass, found, session, err);
}

static void meet_thread(void *context, const void *item)
{
	struct session *session = context;
	const struct record_census *census = item;
	census_read_polled_file(&session->probes, census);
	drain_thread(&session->drain, &census->thread);
}

/*
 * Gives every thread its BPF storage. That fails now and then, as while another tracer exits, so it
 * is tried again. Returns 1 if it keeps failing.
 */
static int enrol_threads(struct session *session, struct error *err)
{
	__u32 *unenrolled = &session->probes.control->unenrolled;
	for (int attempt = 0; attempt < ENROL_ATTEMPTS; attempt++) {
		__atomic_store_n(unenrolled, false, __ATOMIC_SEQ_CST);
		if (run_census(session, RECORD_PASS_ENROL, meet_thread, err) < 0)
			return -1;
		if (!__atomic_load_n(unenrolled, __ATOMIC_SEQ_CST))
			return 0;
		usleep(ALERT_WAIT_MS * 1000);
	}
	return 1;
}

/* A kernel that refuses only the programs on sockets still gives a recording, without requests. */
static int open_probes(struct probes *probes, const struct session_options *options,
		       struct error *err)
{
	if (probes_init(probes, options, err) == 0)
		return 0;
	if (!probes->sockets)
		return -1;
	struct session_options plain = *options;
	plain.requests = false;
	probes_deinit(probes);
	if (probes_init(probes, &plain, err) < 0)
		return -1;
	program_note(
		"this kernel refuses the programs that watch sockets, so requests are not recorded; WAKECHAIN_DEBUG=1 shows why");
	return 0;
}

static int open_session(struct session *session, struct error *err)
{
	struct probes *probes = &session->probes;
	struct drain *drain = &session->drain;
	if (proc_clock_is_shifted())
		return error_set(
			err,
			"this time namespace shifts the clock that events are stamped with; record from outside it");
	ask_for_resources();
	if (open_probes(probes, session->options, err) < 0)
		return -1;
	if (probes->interpreters)
		drain->interpreters =
			interpreters_create(probes->interpreters, probes->control, drain->channel);
	if (probes->goroutine_probe)
		drain->go_programs = go_programs_create(probes->goroutine_probe, drain->channel);
	drain->processes = processes_create(session->files, drain->channel, drain->interpreters,
					    drain->go_programs);
	session->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	for (uint32_t cpu = 0; cpu < probes->cpus; cpu++)
		if (watch(session, rings_fd(probes->rings, cpu), EPOLLIN | EPOLLET, err) < 0)
			return -1;
	drain->rings = probes->rings;
	drain->sideband =
		sideband_create(probes->cpus, session->epoll_fd, probes->sample_program_fd,
				session->options->sample_hz, err);
	if (!drain->sideband)
		return -1;
	int status = enrol_threads(session, err);
	if (status > 0)
		return error_set(
			err,
			"the kernel has no memory for the threads' BPF storage; free some, or raise this cgroup's limit");
	return status;
}

struct session *session_create(const struct session_options *options, struct error *err)
{
	struct session *session = xmalloc(sizeof(*session));
	*session = (struct session){ .options = options,
				     .epoll_fd = -1,
				     .files = mapped_files_create() };
	session->drain.channel = channel_create();
	if (open_session(session, err) == 0)
		return session;
	session_destroy(session, &(struct mapped_files_troubles){ 0 });
	return NULL;
}

static void stop_translator(struct session *session, struct capture_end *totals)
{
	channel_close(session->drain.channel);
	if (session->translator)
		translator_finish(session->translator, totals);
	session->translator = NULL;
}

void session_destroy(struct session *session, struct mapped_files_troubles *troubles)
{
	if (!session)
		return;
	struct capture_end ignored;
	stop_translator(session, &ignored);
	inspector_destroy(session->inspector);
	sideband_destroy(session->drain.sideband);
	go_programs_destroy(session->drain.go_programs);
	probes_deinit(&session->probes);
	processes_destroy(session->drain.processes);
	interpreters_destroy(session->drain.interpreters);
	drain_deinit(&session->drain);
	channel_destroy(session->drain.channel);
	mapped_files_destroy(session->files, troubles);
	catalog_destroy(session->catalog);
	close_fd(&session->epoll_fd);
	free(session);
}

static void write_info(const struct session *session, uint64_t start_ns)
{
	struct utsname system;
	uname(&system);
	struct capture_info info = {
		.recorder_version = WAKECHAIN_VERSION,
		.host = system.nodename,
		.kernel_release = system.release,
		.machine = system.machine,
		.target = session->options->description,
		.start_ns = start_ns,
		.start_realtime_ns = clock_ns(CLOCK_REALTIME) - (monotonic_ns() - start_ns),
		.cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.sample_hz = session->options->sample_hz,
		.flags = (kallsyms_hidden(session->probes.kallsyms) ? CAPTURE_KERNEL_HIDDEN : 0) |
			 (session->options->command ? CAPTURE_OF_COMMAND : 0) |
			 (session->probes.sockets ? CAPTURE_HAS_SOCKETS : 0) |
			 (session->options->goroutines ? CAPTURE_HAS_GOROUTINES : 0),
	};
	catalog_write(session->catalog,
		      &(struct capture_record){ .type = CAPTURE_INFO, .info = info });
}

static void snapshot_thread(void *context, const void *census)
{
	struct session *session = context;
	vec_push(&session->drain.sleepers,
		 census_read_sleeper(census, session->drain.interpreters));
	meet_thread(session, census);
}

static int check_sink(const struct session *session, struct error *err)
{
	const struct error *failure = catalog_failure(session->catalog);
	if (failure)
		*err = *failure;
	return failure ? -1 : 0;
}

int session_start(struct session *session, struct record_sink sink, struct error *err)
{
	struct probes *probes = &session->probes;
	pid_t command = session->options->command;
	/* Mappings are read first, so that the rings need not hold the events of that time. */
	if (command)
		processes_expect(session->drain.processes, command);
	else if (run_census(session, RECORD_PASS_LIST, meet_thread, err) < 0)
		return -1;

	/*
	 * The clock starts after the census. By then the census or an event has told of each
	 * thread, and what came earlier is stamped with the start.
	 */
	__atomic_store_n(&probes->control->recording, true, __ATOMIC_SEQ_CST);
	if (!command && run_census(session, RECORD_PASS_SNAPSHOT, snapshot_thread, err) < 0)
		return -1;
	socket_search_begin(&session->sockets, probes, &session->drain);
	uint64_t start_ns = session->tick_ns = monotonic_ns();
	session->catalog = catalog_create(sink);
	session->sink_full = sink.full;
	session->wishes = sink.wishes;
	write_info(session, start_ns);
	if (check_sink(session, err) < 0)
		return -1;
	uint64_t title_period_ns =
		session->options->spares_short_waits ? SPARING_TITLE_PERIOD_NS : TITLE_PERIOD_NS;
	if (session->options->culprits &&
	    !(session->inspector =
		      inspector_start(session->options->arguments, title_period_ns, err)))
		return -1;
	holder_search_init(&session->holders, probes, &session->drain, start_ns);
	struct translator_setup setup = {
		.inspector = session->inspector,
		.channel = session->drain.channel,
		.catalog = session->catalog,
		.kallsyms = probes->kallsyms,
		.memos = probes->memos,
		.epoch = &probes->control->epoch,
		.renewals = &probes->control->renewals,
		.start_ns = start_ns,
		.command_pid = command,
		.sink_reads_files = session->options->sink_reads_files,
	};
	session->translator = translator_start(&setup, err);
	return session->translator ? 0 : -1;
}

static void send_progress(struct session *session, uint16_t kind, uint64_t lost_events,
			  bool after_census)
{
	struct progress_message progress = { session->drain.complete_ns, lost_events,
					     session->drain.lost_mappings, after_census };
	channel_send(session->drain.channel, kind, 0, &progress, sizeof(progress));
	channel_flush(session->drain.channel);
}

static void tick(struct session *session, uint64_t now_ns, bool after_census)
{
	session->tick_ns = now_ns;
	if (sideband_follow_cpus(session->drain.sideband))
		processes_reread(session->drain.processes);
	struct error ignored; /* A fork that got no storage has been counted as a loss. */
	if (__atomic_exchange_n(&session->probes.control->unenrolled, false, __ATOMIC_SEQ_CST))
		run_census(session, RECORD_PASS_ENROL, meet_thread, &ignored);
	mapped_files_tick(session->files);
	send_progress(session, MESSAGE_PROGRESS, probes_lost_events(&session->probes),
		      after_census);
}

/* Finds what only the end of a recording tells: the last holders, and what is still open. */
static void take_last_census(struct session *session)
{
	if (session->options->culprits) {
		drain_until(&session->drain, monotonic_ns());
		holder_search_run_last(&session->holders);
	}
	socket_search_end(&session->sockets);
}

static void drain_all_until(struct session *session, uint64_t time_ns)
{
	while (!drain_until(&session->drain, time_ns) || session->drain.complete_ns < time_ns)
		usleep(ALERT_WAIT_MS * 1000);
}

static void take_wished_census(struct session *session)
{
	take_last_census(session);
	uint64_t now_ns = monotonic_ns();
	drain_all_until(session, now_ns);
	tick(session, now_ns, true);
}

static bool has_ended(const struct session *session)
{
	return (session->sink_full && *session->sink_full) ||
	       (!session->options->command && probes_target_has_ended(&session->probes));
}

/* Returns whether the recording should go on. */
static bool wait_for_work(const struct session *session, struct stop *stop, int milliseconds)
{
	struct epoll_event ready[16];
	int count = epoll_wait(session->epoll_fd, ready, ARRAY_SIZE(ready), milliseconds);
	for (int i = 0; i < count; i++)
		if (ready[i].data.fd == stop_fd(stop) && stop_requested(stop))
			return false;
	return true;
}

int session_run(struct session *session, struct stop *stop, struct error *err)
{
	if (watch(session, stop_fd(stop), EPOLLIN, err) < 0)
		return -1;
	int alert_rounds = 0;
	for (bool going = true; going && !catalog_failure(session->catalog);) {
		bool has_goroutines = go_programs_read_some(session->drain.go_programs);
		uint64_t now_ns = monotonic_ns(), files = mapped_files_count(session->files);
		bool behind = !drain_until(&session->drain, now_ns);
		go_programs_send_found(session->drain.go_programs);
		if (behind || has_goroutines || mapped_files_count(session->files) > files)
			alert_rounds = ALERT_ROUNDS;
		else if (alert_rounds)
			alert_rounds--;
		if (now_ns - session->tick_ns >= TICK_NS) {
			tick(session, now_ns, false);
			if (has_ended(session))
				break;
		}
		if (session->wishes && !behind && atomic_exchange(&session->wishes->census, false))
			take_wished_census(session);
		if (session->options->culprits && !behind)
			holder_search_run_if_due(&session->holders, now_ns);
		socket_search_run_if_due(&session->sockets, now_ns);
		bool hurry = mapped_files_review(session->files, now_ns) || alert_rounds;
		int wait_ms = interpreters_are_starting(session->drain.interpreters, now_ns)
				      ? STARTING_WAIT_MS
				      : USUAL_WAIT_MS;
		going = wait_for_work(session, stop, hurry ? ALERT_WAIT_MS : wait_ms);
	}
	epoll_ctl(session->epoll_fd, EPOLL_CTL_DEL, stop_fd(stop), NULL);
	return 0;
}

static void vouch_for_thread(void *context, const void *item)
{
	struct session *session = context;
	const struct record_census *census = item;
	if (!(census->thread.head.flags & RECORD_AFTER_LOSS))
		channel_send(session->drain.channel, MESSAGE_VOUCH, 0, &census->thread.identity.key,
			     sizeof(uint64_t));
}

int session_finish(struct session *session, struct session_totals *totals, struct error *err)
{
	take_last_census(session);
	uint64_t stop_ns = monotonic_ns();
	__atomic_store_n(&session->probes.control->recording, false, __ATOMIC_SEQ_CST);
	uint64_t lost_events = probes_lost_events(&session->probes);
	uint64_t skipped_runs = probes_skipped_runs(&session->probes);
	totals->skipped_runs = skipped_runs < lost_events ? skipped_runs : lost_events;
	drain_all_until(session, stop_ns);
	int status = lost_events ? run_census(session, RECORD_PASS_LIST, vouch_for_thread, err) : 0;
	mapped_files_tick(session->files);
	send_progress(session, MESSAGE_END, lost_events, false);
	stop_translator(session, &totals->counts);
	return check_sink(session, err) < 0 ? -1 : status;
}

bool session_doubts_kernel_stacks(const struct session *session)
{
	return probes_wrong_kernel_stacks(&session->probes) > 0;
}
