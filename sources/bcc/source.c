/* An entry is a run of indented lines, of which the last has only its value. */
#include "sources/bcc/source.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "sources/printed_stacks.h"

enum line_kind {
	LINE_BLANK,
	LINE_REMARK, /* it is not indented */
	LINE_FRAME,
	LINE_DELIMITER, /* between the kernel's frames and the user's */
	LINE_DIVIDER,   /* between a wake and a sleep */
	LINE_THREAD,
	LINE_WAKER,
	LINE_TARGET,
	LINE_VALUE,
};

struct reader {
	const char *name;
	struct printed_stacks stacks;
	/* The entry that is being read. A wake's frames are in the order of a folded line. */
	uint32_t thread, waker;
	frame_list sleep, wake;
	uint64_t first_line; /* or 0 between entries */
};

static void reader_deinit(struct reader *reader)
{
	printed_stacks_deinit(&reader->stacks);
	vec_deinit(&reader->sleep);
	vec_deinit(&reader->wake);
}

/* Takes " (12)", " [12]" or " 12" off the end. */
static bool take_last_id(struct slice *text, const char *open, const char *close)
{
	struct slice left = *text;
	uint64_t id;
	if (!slice_take_last(&left, close) || !slice_take_last_number(&left, &id) ||
	    !slice_take_last(&left, open))
		return false;
	*text = slice_trim(left);
	return true;
}

/* Leaves a frame, a name or a value in *text. */
static enum line_kind parse_line(struct slice *text)
{
	bool is_indented = slice_starts(*text, " ") || slice_starts(*text, "\t");
	*text = slice_trim(*text);
	struct slice rest = *text;
	uint64_t value;
	if (slice_empty(*text) || !is_indented)
		return slice_empty(*text) ? LINE_BLANK : LINE_REMARK;
	if (slice_take_number(&rest, &value) && slice_empty(rest))
		return LINE_VALUE;
	if (slice_is(*text, "-") || slice_is(*text, "--"))
		return LINE_DELIMITER;
	if (slice_starts(*text, "-- "))
		return LINE_DIVIDER;
	if (slice_take(text, "-  ") && take_last_id(text, " (", ")"))
		return LINE_THREAD;
	enum line_kind kind = slice_take(text, "waker: ")    ? LINE_WAKER
			      : slice_take(text, "target: ") ? LINE_TARGET
							     : LINE_FRAME;
	if (kind == LINE_FRAME && take_last_id(text, " [", "]"))
		return LINE_THREAD;
	*text = slice_trim(*text);
	return kind;
}

static bool is_title(struct slice line)
{
	return slice_starts(line, "Tracing ") || slice_starts(line, "Sampling at ");
}

static int recognize(struct input *input, struct error *err)
{
	struct line_splitter head;
	if (lines_peek(input, &head, err))
		return -1;
	bool has_title = false;
	enum line_kind before = LINE_BLANK;
	for (struct slice line; lines_take(&head, true, &line);) {
		has_title |= is_title(line);
		enum line_kind kind = parse_line(&line);
		if (kind == LINE_VALUE && ((before >= LINE_THREAD && before != LINE_VALUE) ||
					   (before == LINE_FRAME && has_title)))
			return 1;
		before = kind == LINE_BLANK ? before : kind;
	}
	return 0;
}

static void read_title(struct profile *profile, struct slice line)
{
	if (slice_find(line, " time (us) "))
		profile->unit_ns = NS_PER_US;
	if (profile->unit_ns || slice_starts(line, "Sampling at "))
		profile->measure = profile->unit_ns ? MEASURE_OFF_CPU : MEASURE_CPU;
}

/* Some versions print names as Python writes bytes. */
static struct slice unquoted(struct slice text)
{
	struct slice inside = text;
	return slice_take(&inside, "b'") && slice_take_last(&inside, "'") ? inside : text;
}

static void add_wake(struct reader *reader)
{
	struct printed_stacks *stacks = &reader->stacks;
	vec_push(&stacks->line, intern_string(&stacks->profile->frames, "--"));
	vec_foreach (frame, &reader->wake)
		vec_push(&stacks->line, *frame);
	vec_push(&stacks->line, reader->waker);
}

static void forget_entry(struct reader *reader)
{
	reader->sleep.count = reader->wake.count = 0;
	reader->thread = reader->waker = reader->first_line = 0;
}

static int close_entry(struct reader *reader, struct slice text, struct error *err)
{
	uint64_t value = 0;
	slice_take_number(&text, &value);
	if (reader->thread)
		vec_push(&reader->stacks.line, reader->thread);
	reader->stacks.has_threads |= reader->thread;
	printed_stacks_add_reversed(&reader->stacks, &reader->sleep);
	if (reader->waker)
		add_wake(reader);
	forget_entry(reader);
	return printed_stacks_count(&reader->stacks, (double)value, reader->name, err);
}

/* offwaketime prints a wake from its root, and wakeuptime from its leaf. */
static void take_wake(struct reader *reader, bool is_root_first)
{
	size_t count = reader->sleep.count;
	for (size_t i = 0; i < count; i++)
		vec_push(&reader->wake, reader->sleep.items[is_root_first ? count - 1 - i : i]);
	reader->sleep.count = 0;
}

/* Only offwaketime, which names the waker first, prints ids after these names. */
static void read_party(struct reader *reader, enum line_kind kind, struct slice name)
{
	if (kind == LINE_WAKER ? !reader->thread : kind == LINE_TARGET && reader->waker)
		take_last_id(&name, " ", "");
	else if (kind == LINE_WAKER)
		take_wake(reader, false);
	*(kind == LINE_WAKER ? &reader->waker : &reader->thread) =
		printed_stacks_thread(&reader->stacks, unquoted(name));
}

static int read_line(void *context, struct slice line, uint64_t number, struct error *err)
{
	struct reader *reader = context;
	enum line_kind kind = parse_line(&line);
	if (kind == LINE_REMARK) {
		if (is_title(line))
			read_title(reader->stacks.profile, line);
		if (reader->first_line)
			unread_lines_add(&reader->stacks.unread, reader->first_line);
		forget_entry(reader);
	} else if (kind != LINE_BLANK && !reader->first_line) {
		reader->first_line = number;
	}
	if (kind == LINE_FRAME)
		vec_push(&reader->sleep, printed_stacks_frame(&reader->stacks, unquoted(line)));
	else if (kind == LINE_DIVIDER)
		take_wake(reader, true);
	else if (kind == LINE_VALUE)
		return close_entry(reader, line, err);
	else if (kind >= LINE_THREAD)
		read_party(reader, kind, line);
	return 0;
}

static int read_stacks(struct input *input, const struct load_options *options,
		       struct profile *profile, char **note, struct error *err)
{
	(void)options;
	CLEANUP(reader_deinit)
	struct reader reader = { .name = input_name(input), .stacks.profile = profile };
	if (lines_read(input, read_line, &reader, err))
		return -1;
	if (reader.first_line)
		unread_lines_add(&reader.stacks.unread, reader.first_line);
	*note = printed_stacks_finish(&reader.stacks, reader.name, (struct buf){ 0 });
	return 0;
}

const struct source bcc_source = {
	.holds = "a bcc tool's stacks",
	.recognize = recognize,
	.read_stacks = read_stacks,
};
