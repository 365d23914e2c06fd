/* A recording session with sums as its sink, printed at intervals and at the end. */
#include "collectors/blocked/tool.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/output.h"
#include "base/program.h"
#include "collectors/common/unprivileged.h"
#include "collectors/record/recording.h"

/* With this much held, the rows are printed and tracing starts afresh. */
enum {
	MEMORY_LIMIT = 64 << 20
};

struct blocked {
	const struct blocked_options *options;
	const struct lifecycle *life;
	struct live printer; /* only its buffer */
	bool began;
	uint64_t lost;

	struct sums *sums;
	struct stack_names *names;
	struct name_notes name_notes;
	uint64_t due_ns;          /* the end of the interval */
	uint64_t stop_ns, end_ns; /* as planned, and as it came */
	atomic_bool full;
};

static int flush(struct blocked *tool, struct error *err)
{
	struct buf *out = &tool->printer.out;
	int status = write_all(output_fd(tool->life->output), out->data, out->size,
			       tool->life->output_name, err);
	buf_deinit(out);
	return status;
}

static void add_ids(struct buf *out, const char *kind, const id_list *ids)
{
	buf_add_string(out, kind);
	vec_foreach (id, ids)
		buf_printf(out, id == ids->items ? " %d" : ",%d", *id);
}

static void add_threads(struct buf *out, const struct live_options *options)
{
	const struct target_options *target = &options->target;
	if (options->command)
		text_add_terminal(out, basename(options->command[0]));
	else if (target->pids.count)
		add_ids(out, "PIDs", &target->pids);
	else if (target->tids.count)
		add_ids(out, "TIDs", &target->tids);
	else
		buf_add_string(out, target->user_threads_only     ? "user threads"
				    : target->kernel_threads_only ? "kernel threads"
								  : "all threads");
	if (target->cgroup) {
		buf_add_string(out, " in ");
		text_add_terminal(out, target->cgroup);
	}
}

static void add_header(struct buf *out, const struct blocked_options *options)
{
	const struct row_style *style = &options->style;
	const char *stacks = !style->user_stacks     ? "kernel"
			     : !style->kernel_stacks ? "user"
						     : "user + kernel";
	if (style->verb == OFFCPUTIME) {
		buf_add_string(out, "Tracing off-CPU time (us) of ");
		add_threads(out, &options->common);
		buf_printf(out, " by %s stack", stacks);
	} else {
		buf_printf(out, "Tracing blocked time (us) by %s%s stack", stacks,
			   style->verb == OFFWAKETIME ? " off-CPU and waker" : "");
	}
	if (options->common.duration_ns)
		buf_printf(out, " for %.10g secs.\n",
			   (double)options->common.duration_ns / NS_PER_S);
	else
		buf_add_string(out, "... Hit Ctrl-C to end.\n");
}

static int print_header(struct blocked *tool, struct error *err)
{
	const struct blocked_options *options = tool->options;
	if (options->style.json) {
		live_json_begin(&tool->printer, "start");
		live_json_text(&tool->printer, "tool", options->name);
		live_json_end(&tool->printer);
	} else if (!options->style.folded) {
		add_header(&tool->printer.out, options);
	}
	return flush(tool, err);
}

static void add_rows(struct blocked *tool, uint64_t time_ns, bool last)
{
	const struct row_style *style = &tool->options->style;
	struct live start = { 0 };
	live_json_begin(&start, "stack");
	live_json_time(&start, time_ns);
	if (!style->json && !style->folded && tool->options->common.interval_ns)
		buf_printf(&tool->printer.out, "\n%s\n", live_time_of_day(time_ns).text);
	else if (!style->json && !style->folded)
		buf_add_char(&tool->printer.out, '\n');
	sums_cut(tool->sums, time_ns, last);
	rows_print(style, tool->sums, tool->names, buf_string(&start.out), &tool->printer.out);
	sums_clear_rows(tool->sums);
	stack_names_trim(tool->names);
	buf_deinit(&start.out);
}

static int take_record(void *context, const struct capture_record *record, struct error *err)
{
	struct blocked *tool = context;
	const struct live_options *common = &tool->options->common;
	if (record->type == CAPTURE_INFO) {
		tool->due_ns = common->interval_ns ? record->info.start_ns + common->interval_ns
						   : UINT64_MAX;
		if (!tool->began && print_header(tool, err) < 0)
			return -1;
		if (!tool->began && common->duration_ns)
			tool->stop_ns = record->info.start_ns + common->duration_ns;
		tool->began = true;
	}
	/* The last interval is left for the end, so that no sliver follows it. */
	for (; record->time_ns >= tool->due_ns && tool->due_ns < tool->stop_ns;
	     tool->due_ns += common->interval_ns) {
		add_rows(tool, tool->due_ns, false);
		if (flush(tool, err) < 0)
			return -1;
		stack_names_explain(tool->names);
	}
	stack_names_add(tool->names, record);
	sums_add(tool->sums, record);
	if (record->type == CAPTURE_PROGRESS &&
	    sums_memory(tool->sums) + stack_names_memory(tool->names) > MEMORY_LIMIT)
		tool->full = true;
	if (record->type == CAPTURE_END)
		tool->end_ns = record->time_ns;
	return 0;
}

static void forget(struct blocked *tool)
{
	sums_destroy(tool->sums);
	stack_names_destroy(tool->names);
	tool->sums = NULL;
	tool->names = NULL;
}

static int begin(void *context, const struct lifecycle *life, struct record_sink *sink,
		 __attribute__((unused)) struct error *err)
{
	struct blocked *tool = context;
	tool->life = life;
	tool->sums = sums_create(&tool->options->rules);
	tool->names = stack_names_create(&tool->name_notes);
	tool->full = false;
	*sink = (struct record_sink){ take_record, tool, .full = &tool->full };
	return 0;
}

/* Wakes need the kernel's names even when only user stacks are shown, to tell interrupts apart. */
static int begun(void *context, __attribute__((unused)) struct error *err)
{
	const struct row_style *style = &((struct blocked *)context)->options->style;
	if (style->kernel_stacks || style->verb != OFFCPUTIME)
		live_note_hidden_kernel_names();
	return 0;
}

static void add_last_rows(void *context)
{
	struct blocked *tool = context;
	add_rows(tool, tool->end_ns, true);
}

static int end(void *context, const struct session_totals *totals, bool last, struct error *err)
{
	struct blocked *tool = context;
	const struct row_style *style = &tool->options->style;
	/* Finding names means parsing the traced program's files. */
	struct unprivileged_work naming = { "wakechain-names", true, add_last_rows, tool };
	if (unprivileged_run(&naming, err) < 0)
		return -1;
	stack_names_explain(tool->names);
	forget(tool);
	tool->lost += totals->counts.lost_events;
	if (totals->counts.lost_events)
		program_note("%s events were lost, and the waits around them are left out",
			     text_count(totals->counts.lost_events).text);
	if (totals->counts.lost_stacks)
		program_note("%s stacks were given up to keep events, and show as [truncated]",
			     text_count(totals->counts.lost_stacks).text);
	if (!last) {
		program_note("printing early and starting afresh, to bound memory");
	} else if (style->json) {
		live_json_begin(&tool->printer, "end");
		live_json_number(&tool->printer, "lost", tool->lost);
		live_json_end(&tool->printer);
	} else if (style->verb == WAKEUPTIME && !style->folded) {
		buf_add_string(&tool->printer.out, "Detaching...\n");
	}
	return flush(tool, err);
}

int blocked_run(struct blocked_options *options)
{
	static const struct recording_steps steps = { .begin = begin, .begun = begun, .end = end };
	const struct row_style *style = &options->style;
	struct session_options session = {
		.description = "",
		.wakes = style->verb != OFFCPUTIME,
		.follow = style->verb == OFFWAKETIME && style->user_stacks,
		.kernel_stacks = style->kernel_stacks && style->verb != WAKEUPTIME,
		.user_stacks = style->user_stacks,
		.native = options->native,
		.preempt_stacks = true,
		.sink_reads_files = true,
	};
	struct blocked tool = { .options = options, .stop_ns = UINT64_MAX };
	int status = recording_run(&steps, &tool, &options->common, &session);
	forget(&tool);
	name_notes_deinit(&tool.name_notes);
	return status;
}
