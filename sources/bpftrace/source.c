/*
 * An entry is "@NAME[KEY, KEY]: VALUE". A key that is a stack has an indented line for each frame,
 * so the other keys stand on the lines before, between and after the stacks.
 */
#include "sources/bpftrace/source.h"

#include "base/alloc.h"
#include "sources/printed_stacks.h"

enum {
	MOST_STACKS = 4 /* in one key; any more are joined to the last */
};

struct reader {
	const char *name;
	struct printed_stacks stacks;
	struct buf map, skipped_map;
	bool is_chosen; /* `map` is the first that has had a stack */
	bool has_histograms;

	/* The entry that is being read. */
	bool is_open, counts, in_stack;
	frame_list printed[MOST_STACKS];
	size_t stack_count;
	struct buf number; /* the first key that is one */
};

static void reader_deinit(struct reader *reader)
{
	printed_stacks_deinit(&reader->stacks);
	buf_deinit(&reader->map);
	buf_deinit(&reader->skipped_map);
	buf_deinit(&reader->number);
	for (size_t i = 0; i < MOST_STACKS; i++)
		vec_deinit(&reader->printed[i]);
}

/* Takes "@NAME[" off the line. */
static bool take_map(struct slice *line, struct slice *map)
{
	const char *open = slice_starts(*line, "@") ? slice_find(*line, "[") : NULL;
	*map = (struct slice){ line->start, open ?: line->start };
	if (!open || slice_has(*map, ' '))
		return false;
	line->start = open + 1;
	return true;
}

static bool is_frame(struct slice line)
{
	return !slice_empty(line) && is_space(*line.start) && !slice_empty(slice_trim(line));
}

static int recognize(struct input *input, struct error *err)
{
	struct line_splitter head;
	if (lines_peek(input, &head, err))
		return -1;
	bool stack_may_follow = false;
	for (struct slice line, map; lines_take(&head, true, &line);) {
		if (stack_may_follow && is_frame(line))
			return 1;
		line = slice_trim_end(line);
		stack_may_follow =
			take_map(&line, &map) && (slice_empty(line) || slice_ends(line, ","));
	}
	return 0;
}

static void open_entry(struct reader *reader, struct slice map)
{
	bool is_same = slice_equal(map, slice_over(reader->map.data, reader->map.size));
	if (!is_same && !reader->is_chosen) {
		profile_forget_lines(reader->stacks.profile);
		reader->stacks.has_threads = false;
		reader->map.size = 0;
		buf_add(&reader->map, map.start, slice_size(map));
	} else if (!is_same && !reader->skipped_map.size) {
		buf_add(&reader->skipped_map, map.start, slice_size(map));
	}
	reader->counts = is_same || !reader->is_chosen;
	reader->is_open = true;
	reader->in_stack = false;
	reader->stacks.line.count = reader->stack_count = reader->number.size = 0;
}

static void read_frame(struct reader *reader, struct slice line)
{
	if (!reader->in_stack && reader->stack_count < MOST_STACKS)
		reader->printed[reader->stack_count++].count = 0;
	reader->in_stack = reader->is_chosen = true;
	vec_push(&reader->printed[reader->stack_count - 1],
		 printed_stacks_frame(&reader->stacks, line));
}

/* Names come first in the line. Ids are left out, as from any other input, unless they are all. */
static void read_keys(struct reader *reader, struct slice text)
{
	while (!slice_empty(text)) {
		const char *comma = slice_find(text, ",") ?: text.end;
		struct slice key = slice_trim((struct slice){ text.start, comma }), rest = key;
		text.start = comma + (comma < text.end);
		uint64_t number;
		if (!slice_take_number(&rest, &number) || !slice_empty(rest)) {
			if (!slice_empty(key))
				vec_push(&reader->stacks.line,
					 printed_stacks_thread(&reader->stacks, key));
		} else if (!reader->number.size) {
			buf_add(&reader->number, key.start, slice_size(key));
		}
	}
}

/* The kernel's stack is taken to come first, as it usually does, unless only the last looks so. */
static void add_stacks(struct reader *reader)
{
	struct printed_stacks *stacks = &reader->stacks;
	size_t count = reader->stack_count;
	bool kernel_is_last = count > 1 && !printed_stacks_in_kernel(stacks, &reader->printed[0]) &&
			      printed_stacks_in_kernel(stacks, &reader->printed[count - 1]);
	for (size_t i = 0; i < count; i++)
		printed_stacks_add_reversed(stacks,
					    &reader->printed[kernel_is_last ? i : count - 1 - i]);
}

/* `text` is a number, "count 7, average 5, total 35", or nothing before a histogram. */
static int close_entry(struct reader *reader, struct slice text, uint64_t number, struct error *err)
{
	const char *total = slice_find(text, "total ");
	text = slice_trim(
		(struct slice){ total ? total + strlen("total ") : text.start, text.end });
	uint64_t value;
	reader->has_histograms |= slice_empty(text);
	if (!slice_take_number(&text, &value) || !slice_empty(text)) {
		unread_lines_add(&reader->stacks.unread, number);
		return 0;
	}
	if (!reader->stacks.line.count && reader->number.size)
		vec_push(&reader->stacks.line,
			 printed_stacks_thread(&reader->stacks, slice_over(reader->number.data,
									   reader->number.size)));
	reader->stacks.has_threads |= reader->stacks.line.count > 0;
	add_stacks(reader);
	return printed_stacks_count(&reader->stacks, (double)value, reader->name, err);
}

static const char *find_end_of_key(struct slice line)
{
	const char *last = NULL;
	for (const char *found; (found = slice_find(line, "]:")); line.start = found + 1)
		last = found;
	return last;
}

static int read_line(void *context, struct slice line, uint64_t number, struct error *err)
{
	struct reader *reader = context;
	struct slice map;
	if (is_frame(line)) {
		if (reader->is_open && reader->counts)
			read_frame(reader, line);
		return 0;
	}
	if (take_map(&line, &map)) {
		if (reader->is_open)
			unread_lines_add(&reader->stacks.unread, number - 1);
		open_entry(reader, map);
	}
	if (!reader->is_open || (!slice_empty(line) && *line.start == '\x1a'))
		return 0;
	const char *end = find_end_of_key(line);
	reader->in_stack &= slice_empty(slice_trim(line));
	reader->is_open = !end;
	if (!reader->counts)
		return 0;
	read_keys(reader, (struct slice){ line.start, end ?: line.end });
	return end ? close_entry(reader, (struct slice){ end + 2, line.end }, number, err) : 0;
}

static int read_stacks(struct input *input, const struct load_options *options,
		       struct profile *profile, char **note, struct error *err)
{
	(void)options;
	CLEANUP(reader_deinit)
	struct reader reader = { .name = input_name(input), .stacks.profile = profile };
	if (lines_read(input, read_line, &reader, err))
		return -1;
	if (!profile_line_count(profile) &&
	    (reader.has_histograms || reader.stacks.unread.count || reader.is_open))
		return error_set(
			err,
			"%s: %s has no values that can be added up; make it with sum() or count()",
			reader.name, buf_string(&reader.map));
	struct buf text = { 0 };
	if (reader.skipped_map.size)
		buf_printf(&text, "%s: only the first map with stacks, %s, counts, and not %s",
			   reader.name, buf_string(&reader.map), buf_string(&reader.skipped_map));
	if (reader.is_open)
		buf_printf(&text, "%s%s: the last entry is cut short, and left out",
			   text.size ? "\n" : "", reader.name);
	*note = printed_stacks_finish(&reader.stacks, reader.name, text);
	return 0;
}

const struct source bpftrace_source = {
	.holds = "bpftrace's stacks",
	.recognize = recognize,
	.read_stacks = read_stacks,
};
