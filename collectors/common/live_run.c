#include "collectors/common/live.h"

#include <errno.h>
#include <poll.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/output.h"
#include "base/program.h"
#include "collectors/common/lifecycle.h"

#define POLL_PERIOD_NS (100 * NS_PER_MS)
#define NEVER UINT64_MAX
/* Events are taken in batches, so that a flood of them cannot keep the loop from ending. */
#define BATCH_SIZE (256 << 10)

struct run {
	struct live live;
	const struct live_steps *steps;
	void *tool;
	struct lifecycle life;
	struct target target;
	struct ring_buffer *ring;
	bool reader_gone;
};

static int flush(struct run *run, struct error *err)
{
	struct buf *out = &run->live.out;
	size_t size = out->size;
	out->size = 0;
	if (run->reader_gone ||
	    !write_all(output_fd(run->life.output), out->data, size, run->life.output_name, err))
		return 0;
	/* A reader that leaves, as in `| head`, ends the tracing. That is not a failure. */
	run->reader_gone = errno == EPIPE;
	return run->reader_gone ? 0 : -1;
}

static int take_event(void *context, void *event, __attribute__((unused)) size_t size)
{
	struct run *run = context;
	run->steps->event(run->tool, &run->live, event);
	return run->live.out.size < BATCH_SIZE ? 0 : -EAGAIN;
}

/* Returns whether more events wait. */
static bool take_batch(struct run *run)
{
	if (!run->ring)
		return false;
	bool more = ring_buffer__consume(run->ring) == -EAGAIN;
	uint64_t lost = __atomic_load_n(run->live.bpf.lost, __ATOMIC_RELAXED);
	if (lost > run->live.lost)
		program_note("Possibly lost %llu samples; raise the threshold or narrow the target",
			     (unsigned long long)(lost - run->live.lost));
	run->live.lost = lost;
	return more;
}

static int load(struct run *run, struct error *err)
{
	struct live *live = &run->live;
	const struct live_steps *steps = run->steps;
	if (target_open(&run->target, &live->options->target, live->command_pid, err) ||
	    loader_init(&live->loader, err) || steps->open(run->tool, live, err))
		return -1;
	*live->bpf.target_config = run->target.config;
	if (live->bpf.spare_exit &&
	    run->target.config.pid_namespace == TARGET_INITIAL_PID_NAMESPACE)
		bpf_program__set_autoload(live->bpf.spare_exit, false);
	if (loader_load(&live->loader, live->bpf.skeleton, err) ||
	    target_mark(&run->target, live->bpf.target_ids, err))
		return -1;
	if (live->bpf.ring) {
		run->ring = ring_buffer__new(bpf_map__fd(live->bpf.ring), take_event, run, NULL);
		if (!run->ring)
			return loader_error("map the ring buffer", err);
	}
	return steps->prepare ? steps->prepare(run->tool, live, err) : 0;
}

static int start(struct run *run, struct error *err)
{
	struct live *live = &run->live;
	const struct live_options *options = live->options;
	struct lifecycle_options life = { options->command, options->as_root, options->output,
					  false };
	if (lifecycle_init(&run->life, &life, err))
		return -1;
	live->stop = run->life.stop;
	live->command_pid = command_pid(run->life.command);
	if (options->verbose)
		setenv("WAKECHAIN_DEBUG", "1", 1);
	if (load(run, err) || loader_attach(live->bpf.skeleton, err) ||
	    target_mark(&run->target, live->bpf.target_ids, err))
		return -1;

	*live->bpf.tracing = true;
	if (options->json) {
		live_json_begin(live, "start");
		live_json_text(live, "tool", run->steps->verb);
	}
	run->steps->begin(run->tool, live);
	if (options->json)
		live_json_end(live);
	return flush(run, err);
}

static void sleep_until(const struct run *run, uint64_t deadline_ns)
{
	struct pollfd fds[] = {
		{ .fd = stop_fd(run->live.stop), .events = POLLIN },
		{ .fd = run->ring ? ring_buffer__epoll_fd(run->ring) : -1, .events = POLLIN },
	};
	uint64_t now_ns = monotonic_ns();
	uint64_t wait_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
	struct timespec wait = { .tv_nsec = (long)(wait_ns < POLL_PERIOD_NS ? wait_ns
									    : POLL_PERIOD_NS) };
	ppoll(fds, ARRAY_SIZE(fds), &wait, NULL);
}

static bool should_stop(struct run *run)
{
	if (run->reader_gone || stop_requested(run->live.stop))
		return true;
	if (run->life.command || !target_has_ended(&run->target, run->live.bpf.target_ids))
		return false;
	program_note("the target has exited");
	return true;
}

static int trace(struct run *run, struct error *err)
{
	const struct live_options *options = run->live.options;
	uint64_t now_ns = monotonic_ns();
	uint64_t end_ns = options->duration_ns ? now_ns + options->duration_ns : NEVER;
	uint64_t tick_ns = options->interval_ns ? now_ns + options->interval_ns : NEVER;
	bool more = false;
	for (;;) {
		if (!more)
			sleep_until(run, tick_ns < end_ns ? tick_ns : end_ns);
		now_ns = monotonic_ns();
		if (now_ns >= end_ns || should_stop(run))
			return 0;
		more = take_batch(run);
		if (now_ns >= tick_ns) {
			run->steps->tick(run->tool, &run->live);
			tick_ns += ((now_ns - tick_ns) / options->interval_ns + 1) *
				   options->interval_ns;
		}
		if (flush(run, err))
			return -1;
	}
}

static int finish(struct run *run, struct error *err)
{
	struct live *live = &run->live;
	*live->bpf.tracing = false;
	bpf_object__detach_skeleton(live->bpf.skeleton);
	while (take_batch(run))
		if (flush(run, err))
			return -1;
	uint64_t skipped =
		run->steps->skips_are_harmless ? 0 : loader_skipped_runs(live->bpf.skeleton);
	if (skipped)
		program_note(
			"the kernel skipped %s events, because a BPF program was already running on their CPU",
			text_count(skipped).text);
	live->lost += skipped;
	if (run->steps->end)
		run->steps->end(run->tool, live);
	if (live->options->json) {
		live_json_begin(live, "end");
		live_json_number(live, "lost", run->live.lost);
		live_json_end(live);
	}
	if (*live->bpf.target_overflows)
		program_note("%s child processes were not traced: the limit is %s at a time",
			     text_count(*live->bpf.target_overflows).text,
			     text_count(TARGET_MAX_IDS).text);
	return flush(run, err);
}

static int run_tool(struct run *run)
{
	struct error err;
	if (start(run, &err))
		return lifecycle_fail(&run->life, &err);
	int status = lifecycle_begin(&run->life);
	if (status == STATUS_DONE && (trace(run, &err) || finish(run, &err)))
		return lifecycle_fail(&run->life, &err);
	return status;
}

int live_run(const struct live_steps *steps, void *tool, struct live_options *options)
{
	struct run run = { .live.options = options, .steps = steps, .tool = tool };
	int status = run_tool(&run);
	ring_buffer__free(run.ring);
	steps->close(tool);
	loader_deinit(&run.live.loader);
	buf_deinit(&run.live.out);
	status = lifecycle_finish(&run.life, status);
	target_options_deinit(&options->target);
	return status;
}
