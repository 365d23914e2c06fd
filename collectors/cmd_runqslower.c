/* wakechain runqslower: lists long waits for a CPU. */
#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "collectors/common/features.h"
#include "collectors/common/live.h"

#include "bpf/live/runqslower.h"
#include <runqslower.skel.h>

#define DEFAULT_MIN_US 10000
#define LONGEST_COMM 15
#define STORAGE_ATTEMPTS 50

struct runqslower {
	struct live_options options;
	uint64_t min_us;
	const char *comm_prefix;
	bool previous;
	struct runqslower_bpf *bpf;
};

static const struct argp_option options[] = {
	{ "pid", 'p', "PID[,PID...]", 0, "Only the threads of these processes", 0 },
	{ "tid", 't', "TID[,TID...]", 0, "Only these threads", 0 },
	{ "comm", 'c', "PREFIX", 0, "Only threads whose name starts with PREFIX", 0 },
	{ "previous", 'P', NULL, 0, "Also show the thread that had the CPU last", 0 },
	{ "verbose", 'v', NULL, 0, "Print libbpf's log", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct runqslower *tool = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &tool->options;
		return 0;
	case 'p':
		live_parse_ids(state, argument, &tool->options.target.pids);
		return 0;
	case 't':
		live_parse_ids(state, argument, &tool->options.target.tids);
		return 0;
	case 'c':
		tool->comm_prefix = argument;
		return 0;
	case 'P':
		tool->previous = true;
		return 0;
	case 'v':
		tool->options.verbose = true;
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num)
			argp_error(state, "unexpected '%s'; a command goes after --", argument);
		tool->min_us = live_parse_microseconds(state, argument);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = live_argp_children,
	.args_doc = "[MIN_US] [-- COMMAND...]",
	.doc = "List the times that a thread waited long for a CPU.\v"
	       "A wait starts at a wake, a fork or a preemption, and is shown if it lasts more than "
	       "MIN_US microseconds (default 10000; 0 shows all). TIME is when the thread got the "
	       "CPU. With no filter the whole machine is traced.\n\n"
	       "Examples:\n"
	       "  wakechain runqslower\n"
	       "      waits of more than 10 ms\n"
	       "  wakechain runqslower -P -p 1234 1000\n"
	       "      one process, over 1 ms, and after whom\n"
	       "  wakechain runqslower 500 -- make -j8\n"
	       "      a command and its children\n\n"
	       "Overhead: a small BPF program runs at every wake and context switch. The threshold is "
	       "applied in the kernel, so only the lines shown cost more.",
};

static int open_bpf(void *context, struct live *live, struct error *err)
{
	struct runqslower *tool = context;
	if (!(tool->bpf = runqslower_bpf__open()))
		return loader_error("open the BPF programs", err);
	tool->bpf->rodata->shortest_ns = tool->min_us ? (tool->min_us + 1) * NS_PER_US : 0;
	/* The kernel cuts names, so a longer prefix is cut the same way. */
	memcpy(tool->bpf->rodata->comm_prefix, tool->comm_prefix,
	       strnlen(tool->comm_prefix, LONGEST_COMM));
	enum task_storage_kind storage = feature_task_storage(&live->loader);
	tool->bpf->rodata->lockless_storage = storage != TASK_STORAGE_NEEDS_LOCKS;
	bpf_program__set_autoload(tool->bpf->progs.runq_old_task, storage != TASK_STORAGE_ANYWHERE);
	bpf_program__set_autoload(tool->bpf->progs.runq_new_task, storage != TASK_STORAGE_ANYWHERE);
	live->bpf = LIVE_EVENTS_BPF(tool->bpf);
	live->bpf.spare_exit = tool->bpf->progs.live_exit;
	return 0;
}

/* Gives storage to the threads to come, and then to those that there are. */
static int make_storage(void *context, __attribute__((unused)) struct live *live, struct error *err)
{
	struct runqslower_bpf *bpf = ((struct runqslower *)context)->bpf;
	if (!bpf_program__autoload(bpf->progs.runq_old_task))
		return 0;
	if (!(bpf->links.runq_new_task = bpf_program__attach(bpf->progs.runq_new_task)) ||
	    !(bpf->links.runq_old_task = bpf_program__attach(bpf->progs.runq_old_task)))
		return loader_error("attach the BPF programs", err);
	/* Making storage fails now and then, as while another tracer exits. */
	bpf->bss->stamp_is_missing = true;
	for (int attempt = 0; bpf->bss->stamp_is_missing && attempt < STORAGE_ATTEMPTS; attempt++) {
		usleep(attempt ? 1000 : 0);
		bpf->bss->stamp_is_missing = false;
		AUTO_CLOSE int threads = bpf_iter_create(bpf_link__fd(bpf->links.runq_old_task));
		char nothing;
		while (read(threads, &nothing, 1) < 0)
			if (errno != EAGAIN && errno != EINTR)
				return error_errno(err, "cannot list the threads");
	}
	return 0;
}

static void begin(void *context, struct live *live)
{
	const struct runqslower *tool = context;
	if (tool->options.json) {
		live_json_number(live, "min_us", tool->min_us);
		return;
	}
	buf_printf(&live->out, "Tracing run queue latency higher than %" PRIu64 " us\n",
		   tool->min_us);
	buf_printf(&live->out, "%-8s %-16s %-6s %14s", "TIME", "COMM", "TID", "LAT(us)");
	if (tool->previous)
		buf_printf(&live->out, " %-16s %-6s", "PREV COMM", "PREV TID");
	buf_add_char(&live->out, '\n');
}

static void print_json(struct live *live, const struct runq_event *event)
{
	live_json_begin(live, "wait");
	live_json_time(live, event->time_ns);
	live_json_text(live, "comm", event->comm);
	live_json_number(live, "pid", event->pid);
	live_json_number(live, "tid", event->tid);
	live_json_number(live, "cpu", event->cpu);
	live_json_number(live, "ns", event->wait_ns);
	live_json_text(live, "previous_comm", event->previous_comm);
	live_json_number(live, "previous_tid", event->previous_tid);
	live_json_end(live);
}

static void print_event(void *context, struct live *live, const void *data)
{
	const struct runqslower *tool = context;
	const struct runq_event *event = data;
	if (tool->options.json) {
		print_json(live, event);
		return;
	}
	buf_printf(&live->out, "%-8s %-16s %-6u %14llu", live_time_of_day(event->time_ns).text,
		   live_thread_name(event->comm).text, event->tid, event->wait_ns / NS_PER_US);
	if (tool->previous)
		buf_printf(&live->out, " %-16s %-6u", live_thread_name(event->previous_comm).text,
			   event->previous_tid);
	buf_add_char(&live->out, '\n');
}

static void close_bpf(void *context)
{
	runqslower_bpf__destroy(((struct runqslower *)context)->bpf);
}

int main(int argc, char **argv)
{
	static const struct live_steps steps = {
		.verb = "runqslower",
		.open = open_bpf,
		.prepare = make_storage,
		.begin = begin,
		.event = print_event,
		.close = close_bpf,
	};
	struct runqslower tool = { .min_us = DEFAULT_MIN_US, .comm_prefix = "" };
	live_parse(steps.verb, &argp, argc, argv, &tool.options, &tool);
	return live_run(&steps, &tool, &tool.options);
}
