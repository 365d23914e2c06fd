#include "collectors/blocked/rows.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/intern.h"
#include "base/json_writer.h"
#include "base/names.h"
#include "base/text.h"
#include "trace/wake_stack.h"

struct party {
	const char *name;
	uint32_t pid, tid;
	shown_stack user, kernel;
};

struct printer {
	const struct row_style *style;
	struct stack_names *names;
	struct party sleeper, waker;
	struct buf text, scratch;
};

enum direction {
	LEAF_FIRST,
	ROOT_FIRST
};

static void show_party(struct printer *printer, const struct sums_party *from, struct party *party)
{
	party->name = stack_names_string(printer->names, from->name);
	party->pid = from->pid;
	party->tid = from->tid;
	stack_names_show(printer->names, printer->style->user_stacks ? from->stacks.user : 0,
			 &party->user);
	stack_names_show(printer->names, from->stacks.kernel, &party->kernel);
}

/* What is printed in the waker's place when no thread ended the wait. */
static const char *ending_label(const struct sums_row *row, const shown_stack *kernel)
{
	if (row->ending == SUMS_PREEMPTED)
		return "[preempted]";
	if (row->ending == SUMS_WAKER_UNKNOWN)
		return chain_ends[CHAIN_END_WAKER_UNKNOWN].label;
	if (row->ending == SUMS_NOT_WOKEN)
		return chain_ends[CHAIN_END_NEVER_WOKEN].label;
	/*
	 * The recorder has found it to be an interrupt, which is all that the idle task means here.
	 */
	AUTO_FREE const char **frames = xcalloc(kernel->count, sizeof(*frames));
	for (size_t i = 0; i < kernel->count; i++)
		frames[i] = kernel->items[i].name;
	size_t kept;
	return chain_ends[wake_stack_judge(frames, kernel->count, true, &kept)].label;
}

static void show_row(struct printer *printer, const struct sums_row *row)
{
	show_party(printer, &row->sleeper, &printer->sleeper);
	show_party(printer, &row->waker, &printer->waker);
	if (row->ending != SUMS_WOKEN)
		printer->waker.name = ending_label(row, &printer->waker.kernel);
	if (!printer->style->kernel_stacks)
		printer->sleeper.kernel.count = printer->waker.kernel.count = 0;
}

static const struct shown_frame *frame_at(const shown_stack *stack, size_t i, enum direction way)
{
	return &stack->items[way == LEAF_FIRST ? i : stack->count - 1 - i];
}

static bool shows_delimiters(const struct row_style *style)
{
	return style->delimited && style->user_stacks && style->kernel_stacks;
}

static void fold_name(struct printer *printer, const char *name)
{
	printer->scratch.size = 0;
	text_add_terminal(&printer->scratch, name);
	name_add_thread(&printer->text, printer->scratch.data, printer->scratch.size);
}

static void fold_stack(struct printer *printer, const shown_stack *stack, enum direction way)
{
	for (size_t i = 0; i < stack->count; i++) {
		printer->scratch.size = 0;
		text_add_terminal(&printer->scratch, frame_at(stack, i, way)->name);
		buf_add_char(&printer->text, ';');
		name_add_frame(&printer->text, printer->scratch.data, printer->scratch.size);
	}
}

static void fold_stacks(struct printer *printer, const struct party *party, enum direction way)
{
	fold_stack(printer, way == ROOT_FIRST ? &party->user : &party->kernel, way);
	if (shows_delimiters(printer->style))
		buf_add_string(&printer->text, ";-");
	fold_stack(printer, way == ROOT_FIRST ? &party->kernel : &party->user, way);
}

static void print_folded(struct printer *printer)
{
	enum blocked_verb verb = printer->style->verb;
	const struct party *first = verb == WAKEUPTIME ? &printer->waker : &printer->sleeper;
	fold_name(printer, first->name);
	fold_stacks(printer, first, ROOT_FIRST);
	if (verb == OFFCPUTIME)
		return;
	if (verb == OFFWAKETIME) {
		buf_add_string(&printer->text, ";--");
		fold_stacks(printer, &printer->waker, LEAF_FIRST);
	}
	buf_add_char(&printer->text, ';');
	fold_name(printer, verb == OFFWAKETIME ? printer->waker.name : printer->sleeper.name);
}

static void list_stack(struct printer *printer, const shown_stack *stack, enum direction way)
{
	bool addresses = printer->style->verb == WAKEUPTIME;
	for (size_t i = 0; i < stack->count; i++) {
		const struct shown_frame *frame = frame_at(stack, i, way);
		buf_add_string(&printer->text, "    ");
		if (addresses)
			buf_printf(&printer->text, "%-16" PRIx64 " ", frame->address);
		text_add_terminal(&printer->text, frame->name);
		if (frame->has_offset && (addresses || printer->style->offsets))
			buf_printf(&printer->text, "+0x%" PRIx64, frame->offset);
		buf_add_char(&printer->text, '\n');
	}
}

static void list_stacks(struct printer *printer, const struct party *party, enum direction way)
{
	list_stack(printer, way == ROOT_FIRST ? &party->user : &party->kernel, way);
	if (shows_delimiters(printer->style))
		buf_add_string(&printer->text,
			       printer->style->verb == OFFCPUTIME ? "    --\n" : "    -\n");
	list_stack(printer, way == ROOT_FIRST ? &party->kernel : &party->user, way);
}

static void list_name(struct printer *printer, const char *label, const struct party *party)
{
	buf_printf(&printer->text, "    %-16s ", label);
	text_add_terminal(&printer->text, party->name);
	if (printer->style->verb != WAKEUPTIME)
		buf_printf(&printer->text, printer->style->verb == OFFCPUTIME ? " (%u)" : " %u",
			   party->tid);
	buf_add_char(&printer->text, '\n');
}

static void print_listed(struct printer *printer)
{
	switch (printer->style->verb) {
	case OFFCPUTIME:
		list_stacks(printer, &printer->sleeper, LEAF_FIRST);
		list_name(printer, "-", &printer->sleeper);
		break;
	case OFFWAKETIME:
		list_name(printer, "waker:", &printer->waker);
		list_stacks(printer, &printer->waker, ROOT_FIRST);
		buf_printf(&printer->text, "    %-16s %s\n", "--", "--");
		list_stacks(printer, &printer->sleeper, LEAF_FIRST);
		list_name(printer, "target:", &printer->sleeper);
		break;
	case WAKEUPTIME:
		list_name(printer, "target:", &printer->sleeper);
		list_stacks(printer, &printer->waker, LEAF_FIRST);
		list_name(printer, "waker:", &printer->waker);
		break;
	}
}

static void write_stack(struct buf *out, const char *key, const shown_stack *stack)
{
	json_begin_array(out, key);
	for (size_t i = 0; i < stack->count; i++)
		json_string(out, NULL, frame_at(stack, i, ROOT_FIRST)->name);
	json_end_array(out);
}

static void write_party(struct buf *out, const struct party *party)
{
	json_string(out, "comm", party->name);
	json_uint(out, "pid", party->pid);
	json_uint(out, "tid", party->tid);
	write_stack(out, "user_stack", &party->user);
	write_stack(out, "kernel_stack", &party->kernel);
}

/* Writes only the members, as the object around them also holds the time. */
static void print_json(struct printer *printer)
{
	write_party(&printer->text, &printer->sleeper);
	if (printer->style->verb == OFFCPUTIME)
		return;
	json_begin_object(&printer->text, "waker");
	write_party(&printer->text, &printer->waker);
	json_end_object(&printer->text);
}

struct line {
	const char *text;
	uint64_t ns;
};

static int by_time(const void *a, const void *b)
{
	const struct line *first = a, *second = b;
	return COMPARE(first->ns, second->ns) ?: strcmp(first->text, second->text);
}

static void printer_deinit(struct printer *printer)
{
	struct party *parties[] = { &printer->sleeper, &printer->waker };
	for (size_t i = 0; i < ARRAY_SIZE(parties); i++) {
		vec_deinit(&parties[i]->user);
		vec_deinit(&parties[i]->kernel);
	}
	buf_deinit(&printer->text);
	buf_deinit(&printer->scratch);
}

static void add_line(struct buf *out, const struct row_style *style, const char *json_start,
		     const char *text, uint64_t us)
{
	if (!style->json) {
		buf_printf(out, style->folded ? "%s %" PRIu64 "\n" : "%s        %" PRIu64 "\n\n",
			   text, us);
		return;
	}
	buf_add_string(out, json_start);
	json_raw(out, NULL, text);
	json_uint(out, "us", us);
	json_end_object(out);
	buf_add_char(out, '\n');
}

void rows_print(const struct row_style *style, const struct sums *sums, struct stack_names *names,
		const char *json_start, struct buf *out)
{
	CLEANUP(printer_deinit) struct printer printer = { .style = style, .names = names };
	CLEANUP(interner_deinit) struct interner texts = { 0 };
	VEC(struct line) lines = { 0 };
	for (size_t i = 0; i < sums_row_count(sums); i++) {
		uint64_t ns;
		show_row(&printer, sums_row(sums, i, &ns));
		printer.text.size = 0;
		(style->json ? print_json : style->folded ? print_folded : print_listed)(&printer);
		uint32_t id = intern(&texts, printer.text.data, printer.text.size);
		struct line *line = vec_slot(&lines, id - 1);
		*line = (struct line){ interned_string(&texts, id), line->ns + ns };
	}
	vec_sort(&lines, by_time);
	vec_foreach (line, &lines)
		if (line->ns >= NS_PER_US)
			add_line(out, style, json_start, line->text, line->ns / NS_PER_US);
	vec_deinit(&lines);
}
