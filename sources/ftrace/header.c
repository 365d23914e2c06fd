#include "sources/ftrace/header.h"

#include "base/clock.h"

enum {
	NAME_WIDTH = 16,
	LONGEST_PREFIX = 128, /* trace-cmd puts the name of a buffer before that of the thread */
	FEWEST_FLAGS = 4,
};

static inline bool take_id(struct slice *text, uint32_t *id)
{
	uint64_t value;
	if (!slice_take_number(text, &value) || value > INT32_MAX)
		return false;
	*id = value;
	return true;
}

static inline void skip_spaces(struct slice *text)
{
	*text = slice_trim_start(*text);
}

static inline bool take_process(struct slice *text, uint32_t *pid)
{
	if (!slice_take(text, "("))
		return true;
	while (slice_take(text, " ") || slice_take(text, "-"))
		continue;
	take_id(text, pid);
	bool is_closed = slice_take(text, ")");
	skip_spaces(text);
	return is_closed;
}

/* The first flag says whether interrupts are off, and the third is the context. */
static inline bool take_flags(struct slice *text, enum ftrace_context *context)
{
	const char *end = text->start;
	while (end < text->end && *end != ' ')
		end++;
	if (end - text->start < FEWEST_FLAGS || !strchr(".dDbX", *text->start))
		return false;
	char flag = text->start[2];
	*context = flag == '.' ? CONTEXT_THREAD : flag == 's' ? CONTEXT_SOFTIRQ : CONTEXT_HARDIRQ;
	text->start = end;
	skip_spaces(text);
	return true;
}

static inline bool take_time(struct slice *text, struct ftrace_header *header)
{
	uint64_t whole, fraction, unit_ns = NS_PER_S;
	if (!slice_take_number(text, &whole))
		return false;
	if (slice_take(text, "us")) {
		header->time_ns = whole * NS_PER_US;
		text->start += !slice_empty(*text) && *text->start != ':';
	} else if (slice_take(text, ".")) {
		const char *digits = text->start;
		if (!slice_take_number(text, &fraction) || text->start - digits > 9)
			return false;
		for (; digits < text->start; digits++)
			unit_ns /= 10;
		header->time_ns = whole * NS_PER_S + fraction * unit_ns;
	} else {
		header->counts_ticks = true;
	}
	return slice_take(text, ":");
}

/* `text` follows the '-' before the thread's id. */
static inline bool parse_after_name(struct slice text, struct ftrace_header *header)
{
	*header = (struct ftrace_header){ 0 };
	if (!take_id(&text, &header->tid) || slice_empty(text) || !is_space(*text.start))
		return false;
	skip_spaces(&text);
	if (!take_process(&text, &header->pid))
		return false;
	bool is_bracketed = slice_take(&text, "[");
	if (!take_id(&text, &header->cpu) || (is_bracketed && !slice_take(&text, "]")))
		return false;
	if (is_bracketed)
		skip_spaces(&text);
	if ((!take_flags(&text, &header->context) && !is_bracketed) || !take_time(&text, header))
		return false;
	skip_spaces(&text);
	const char *end = text.start;
	while (end < text.end && *end != ' ' && *end != ':')
		end++;
	bool has_event = end < text.end && *end == ':' && (end + 1 == text.end || is_space(end[1]));
	header->event = (struct slice){ text.start, has_event ? end : text.start };
	header->payload = slice_trim((struct slice){ has_event ? end + 1 : text.start, text.end });
	return true;
}

static inline bool parse_at(struct slice line, size_t dash, struct ftrace_header *header)
{
	if (dash >= slice_size(line) || line.start[dash] != '-' ||
	    !parse_after_name((struct slice){ line.start + dash + 1, line.end }, header))
		return false;
	header->name = slice_trim_start((struct slice){ line.start, line.start + dash });
	return true;
}

bool ftrace_header_parse(struct slice line, struct ftrace_header *header)
{
	if (parse_at(line, NAME_WIDTH, header))
		return true;
	for (size_t dash = 0; dash < LONGEST_PREFIX && dash < slice_size(line); dash++)
		if (parse_at(line, dash, header))
			return true;
	return false;
}
