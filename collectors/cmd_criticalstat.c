/* wakechain criticalstat: lists long spans with interrupts or preemption off. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_writer.h"
#include "collectors/common/features.h"
#include "collectors/common/live.h"
#include "collectors/criticalstat/frame_namer.h"

#include <criticalstat.skel.h>

#define DEFAULT_MIN_US 100
#define RULE "===================================\n"

struct criticalstat {
	struct live_options options;
	uint64_t min_us;
	bool irq, preemption;
	struct criticalstat_bpf *bpf;
	struct frame_namer namer;
};

static const struct argp_option options[] = {
	{ "irqoff", 'i', NULL, 0, "Sections with interrupts off (the default)", 0 },
	{ "preemptoff", 'p', NULL, 0, "Sections with preemption off", 0 },
	{ "duration", 'd', "US", 0,
	  "Only sections of at least this many microseconds (default 100)", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct criticalstat *tool = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &tool->options;
		return 0;
	case 'i':
		tool->irq = true;
		return 0;
	case 'p':
		tool->preemption = true;
		return 0;
	case 'd':
		tool->min_us = live_parse_microseconds(state, argument);
		return 0;
	case ARGP_KEY_ARG:
		argp_error(state, "unexpected '%s'; -p takes no pid, and a command goes after --",
			   argument);
		return 0;
	case ARGP_KEY_END:
		tool->preemption = tool->preemption && !tool->irq;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = live_argp_children,
	.args_doc = "[-- COMMAND...]",
	.doc = "List long sections with interrupts or preemption off.\v"
	       "Each shows the task in which it ended, the code that began and ended it, and the stack "
	       "at its end. Idle time never counts. It needs the preemptirq tracepoints, which few "
	       "distributions build; without them it names the kernel options.\n\n"
	       "Examples:\n"
	       "  wakechain criticalstat\n"
	       "      interrupts off for 100 us or more\n"
	       "  wakechain criticalstat -p -d 2000\n"
	       "      preemption off for 2 ms or more\n\n"
	       "Overhead: high. A BPF program runs each time any CPU turns interrupts or preemption off "
	       "or on, whatever the target.",
};

static int open_bpf(void *context, struct live *live, struct error *err)
{
	struct criticalstat *tool = context;
	if (tool->preemption ? feature_check_preempt_tracepoints(&live->loader, err)
			     : feature_check_irq_tracepoints(&live->loader, err))
		return -1;
	if (!(tool->bpf = criticalstat_bpf__open()))
		return loader_error("open the BPF programs", err);
	struct bpf_program *program;
	bpf_object__for_each_program (program, tool->bpf->obj) {
		if (text_starts_with(bpf_program__name(program),
				     tool->preemption ? "irq_" : "preempt_"))
			bpf_program__set_autoload(program, false);
	}
	tool->bpf->rodata->shortest_ns = tool->min_us * NS_PER_US;
	live->bpf = LIVE_EVENTS_BPF(tool->bpf);
	return 0;
}

static int load_names(void *context, __attribute__((unused)) struct live *live, struct error *err)
{
	struct criticalstat *tool = context;
	if (frame_namer_init(&tool->namer, err))
		return -1;
	live_note_hidden_kernel_names();
	return 0;
}

static void begin(void *context, struct live *live)
{
	struct criticalstat *tool = context;
	if (tool->options.json) {
		live_json_text(live, "mode", tool->preemption ? "preempt" : "irq");
		live_json_number(live, "min_us", tool->min_us);
		return;
	}
	buf_printf(&live->out, "Finding critical section with %s disabled for > %" PRIu64 "us\n",
		   tool->preemption ? "preempt" : "IRQ", tool->min_us);
}

/* The stack at the section's end, from the code that ended it. */
struct stack {
	const __u64 *frames;
	size_t count;
};

static void add_place(const struct criticalstat *tool, struct buf *out, __u64 caller, __u64 parent)
{
	frame_namer_add(&tool->namer, out, caller, false);
	buf_add_string(out, " -> ");
	frame_namer_add(&tool->namer, out, parent, false);
	buf_add_char(out, '\n');
}

static void print_text(const struct criticalstat *tool, struct buf *out,
		       const struct section_event *event, struct stack stack)
{
	buf_printf(out, RULE "TASK: %s (pid %5u tid %5u) Total Time: %-9.3fus\n\nSection start: ",
		   live_thread_name(event->comm).text, event->pid, event->tid,
		   (double)event->length_ns / NS_PER_US);
	if (event->start_caller)
		add_place(tool, out, event->start_caller, event->start_parent);
	else
		buf_add_string(out, "[end of idle] -> [end of idle]\n");
	buf_add_string(out, "Section end:   ");
	add_place(tool, out, stack.count ? stack.frames[0] : 0,
		  stack.count > 1 ? stack.frames[1] : 0);
	for (size_t i = 0; i < stack.count; i++) {
		buf_add_string(out, "  ");
		frame_namer_add(&tool->namer, out, stack.frames[i], true);
		buf_add_char(out, '\n');
	}
	if (event->frame_count == SECTION_MAX_FRAMES)
		buf_add_string(out, "  [truncated]\n");
	buf_add_string(out, RULE "\n");
}

/* The root comes first, as in all of wakechain's JSON. */
static void add_json_stack(const struct criticalstat *tool, struct buf *out, const char *field,
			   struct stack stack)
{
	CLEANUP(buf_deinit) struct buf name = { 0 };
	json_begin_array(out, field);
	for (size_t i = stack.count; i--; name.size = 0) {
		frame_namer_add(&tool->namer, &name, stack.frames[i], false);
		json_string(out, NULL, buf_string(&name));
	}
	json_end_array(out);
}

static void print_json(const struct criticalstat *tool, struct live *live,
		       const struct section_event *event, struct stack stack)
{
	const __u64 start[] = { event->start_caller, event->start_parent };
	live_json_begin(live, "section");
	live_json_time(live, event->time_ns);
	live_json_text(live, "comm", event->comm);
	live_json_number(live, "pid", event->pid);
	live_json_number(live, "tid", event->tid);
	live_json_number(live, "cpu", event->cpu);
	live_json_number(live, "ns", event->length_ns);
	add_json_stack(tool, &live->out, "start_stack",
		       (struct stack){ start, !!start[0] + !!start[1] });
	add_json_stack(tool, &live->out, "end_stack", stack);
	live_json_end(live);
}

static void print_event(void *context, struct live *live, const void *data)
{
	struct criticalstat *tool = context;
	const struct section_event *event = data;
	size_t tracer = frame_namer_count_tracer(&tool->namer, event->frames, event->frame_count);
	frame_namer_refresh(&tool->namer, event, tracer);
	struct stack stack = { event->frames + tracer, event->frame_count - tracer };
	if (tool->options.json)
		print_json(tool, live, event, stack);
	else
		print_text(tool, &live->out, event, stack);
}

static void close_bpf(void *context)
{
	struct criticalstat *tool = context;
	frame_namer_deinit(&tool->namer);
	criticalstat_bpf__destroy(tool->bpf);
}

int main(int argc, char **argv)
{
	static const struct live_steps steps = {
		.verb = "criticalstat",
		.skips_are_harmless = true,
		.open = open_bpf,
		.prepare = load_names,
		.begin = begin,
		.event = print_event,
		.close = close_bpf,
	};
	struct criticalstat tool = { .min_us = DEFAULT_MIN_US };
	live_parse(steps.verb, &argp, argc, argv, &tool.options, &tool);
	return live_run(&steps, &tool, &tool.options);
}
