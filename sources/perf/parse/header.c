#include "sources/perf/parse/header.h"

#include "base/clock.h"
#include "sources/perf/parse/frame.h"

/* `perf record --off-cpu` stamps its samples with this, so that they sort last. */
#define OFF_CPU_SECONDS UINT64_C(18446744069)

enum {
	PERIOD_WIDTH = 10,
	TIME_WIDTH = 12,
	MISC_WIDTH = 6,
	ADDRESS_WIDTH = 16,
	FIELDS_LIMIT = 1024, /* no event's name ends later in a line than this */
};

static inline bool at_word_start(struct slice before)
{
	return slice_empty(before) || is_space(before.end[-1]);
}

/*
 * Whether `text` is a thread's name that is only a number, such as "12", padded to the width of a
 * name. `left` is the part of it before the number.
 */
static inline bool is_padded_number(struct slice text, struct slice left)
{
	return slice_size(text) == PERF_NAME_LIMIT + 1 && slice_empty(slice_trim_end(left));
}

/* The take_last_ functions take one field, and the spaces before it, off the end of `text`. */

static inline bool take_last_time(struct slice *text, struct perf_record *record)
{
	static const uint32_t digit_ns[] = { 0,     100000000, 10000000, 1000000, 100000,
					     10000, 1000,      100,      10,      1 };
	struct slice left = *text;
	uint64_t seconds, fraction;
	if (!slice_take_last(&left, ":") || !slice_take_last_number(&left, &fraction))
		return false;
	size_t digits = text->end - left.end - 1;
	if (digits > 9 || !slice_take_last(&left, ".") ||
	    !slice_take_last_number(&left, &seconds) ||
	    (seconds >= INT64_MAX / NS_PER_S && seconds != OFF_CPU_SECONDS) || !at_word_start(left))
		return false;
	record->time_ns =
		seconds == OFF_CPU_SECONDS ? 0 : seconds * NS_PER_S + fraction * digit_ns[digits];
	record->has_time = true;
	*text = slice_trim_end(left);
	return true;
}

static inline bool take_last_id(struct slice *text, int32_t *id)
{
	uint64_t value;
	if (!slice_take_last_number(text, &value) || value > INT32_MAX)
		return false;
	*id = value == 1 && slice_take_last(text, "-") ? -1 : (int32_t)value;
	return true;
}

static inline void take_last_ids(struct slice *text, struct perf_record *record)
{
	struct slice left = *text;
	int32_t pid = PERF_NO_ID, tid;
	if (!take_last_id(&left, &tid) ||
	    (slice_take_last(&left, "/") && !take_last_id(&left, &pid)) || !at_word_start(left) ||
	    is_padded_number(*text, left))
		return;
	record->pid = pid;
	record->tid = tid;
	*text = slice_trim_end(left);
}

static inline void take_last_cpu(struct slice *text, struct perf_record *record)
{
	struct slice left = *text;
	int32_t cpu;
	if (!slice_take_last(&left, "]"))
		return;
	if (slice_take_last(&left, "-01"))
		cpu = PERF_NO_ID;
	else if (!take_last_id(&left, &cpu) || cpu < 0)
		return;
	if (slice_take_last(&left, "[") && at_word_start(left)) {
		record->cpu = cpu;
		*text = slice_trim_end(left);
	}
}

static bool has_shape(struct slice word, const char *shape)
{
	for (const char *at = word.start; *shape; at++, shape++)
		if (at == word.end || (*shape == '0' ? !is_digit(*at) : *at != *shape))
			return false;
	return true;
}

static inline void take_last_time_of_day(struct slice *text)
{
	if (slice_size(*text) < strlen("0000-00-00 00:00:00.000000") || !is_digit(text->end[-1]))
		return;
	struct slice left = *text;
	if (has_shape(slice_take_last_word(&left), "00:00:00.") && slice_take_last(&left, " ") &&
	    has_shape(slice_take_last_word(&left), "0000-00-00"))
		*text = slice_trim_end(left);
}

/*
 * The letters of the misc field look like a short name. They are told from one by their padding,
 * which must fit before `limit`.
 */
static inline void take_last_misc(struct slice *text, const char *limit)
{
	if (slice_empty(*text) || is_digit(text->end[-1]) || text->end[-1] == ']')
		return;
	struct slice left = *text, word = slice_take_last_word(&left);
	left = slice_trim_end(left);
	if (slice_empty(left) || slice_size(word) >= MISC_WIDTH || limit - word.start < MISC_WIDTH)
		return;
	for (const char *at = word.start; at < word.end; at++)
		if (!*at || !strchr("KUHGgMESp", *at))
			return;
	if (slice_empty(slice_trim_start((struct slice){ word.end, word.start + MISC_WIDTH })))
		*text = left;
}

/*
 * A number here is the period if it follows the time, or fills the width of a period. Otherwise it
 * is an id, and is left alone.
 */
static void take_last_period(struct slice *text, struct perf_record *record)
{
	struct slice left = *text;
	uint64_t period;
	if (!slice_take_last_number(&left, &period) || !at_word_start(left) ||
	    is_padded_number(*text, left))
		return;
	left = slice_trim_end(left);
	struct perf_record scratch;
	struct slice before = left;
	bool wide = text->end - left.end >= PERIOD_WIDTH + !slice_empty(left);
	bool after_blank_name = slice_empty(left) && slice_size(*text) > PERF_NAME_LIMIT + 1 &&
				slice_size(*text) < PERF_NAME_LIMIT + 2 + PERIOD_WIDTH;
	if ((wide && !after_blank_name) || take_last_time(&before, &scratch)) {
		record->period = period;
		*text = left;
	}
}

/* Reads what stands before the time. */
static inline void read_thread(struct slice text, const char *limit, struct perf_record *record)
{
	take_last_time_of_day(&text);
	take_last_misc(&text, limit);
	take_last_cpu(&text, record);
	take_last_ids(&text, record);
	record->comm = slice_trim_start(text);
}

/* Reads what stands before the event. */
static void read_backward(struct slice text, struct perf_record *record)
{
	const char *limit = text.end;
	text = slice_trim_end(text);
	take_last_period(&text, record);
	take_last_time(&text, record);
	read_thread(text, limit, record);
}

/* "cycles:u" and "cpu/event=0x3c/" are names of events, while "comm=a" and numbers are not. */
static inline bool is_event_name(struct slice word)
{
	const char *equals = memchr(word.start, '=', slice_size(word));
	if (equals && !memchr(word.start, '/', equals - word.start))
		return false;
	while (word.start < word.end && (is_digit(*word.start) || *word.start == '.'))
		word.start++;
	return !slice_empty(word);
}

/* `text` is " IN", " OUT" or " OUT preempt", perhaps with "next pid/tid: 12/13" after it. */
static void read_switch(struct slice text, struct perf_record *record)
{
	slice_take(&text, "_CPU_WIDE");
	record->kind = slice_take(&text, " OUT") ? PERF_SWITCH_OUT : PERF_SWITCH_IN;
	record->payload.state = slice_take(&text, " preempt") ? 'R' : 'S';
	text = slice_trim_end(text);
	if (!take_last_id(&text, &record->payload.next.tid))
		record->payload.next.tid = PERF_NO_ID;
}

static bool read_side_band(struct slice text, struct perf_record *record)
{
	if (!slice_take(&text, "PERF_RECORD_"))
		return false;
	if (slice_take(&text, "SWITCH")) {
		read_switch(text, record);
		return true;
	}
	bool lost = slice_take(&text, "LOST lost ") && slice_take_number(&text, &record->period);
	record->kind = lost ? PERF_LOST : PERF_SIDE_BAND;
	return true;
}

static inline struct slice first_word(struct slice text)
{
	const char *space =
		text.start < text.end ? memchr(text.start, ' ', slice_size(text)) : NULL;
	return (struct slice){ text.start, space ?: text.end };
}

/* Reads what stands after the time, and returns the rest. */
static inline struct slice read_forward(struct slice rest, struct perf_record *record)
{
	struct slice text = slice_trim_start(rest), after = text;
	if (read_side_band(text, record))
		return rest;
	if (slice_take(&text, "metric:")) {
		record->kind = PERF_SIDE_BAND;
		return rest;
	}
	uint64_t period;
	bool has_period =
		slice_take_number(&after, &period) && (slice_empty(after) || *after.start == ' ');
	if (has_period)
		text = slice_trim_start(after);

	struct slice word = first_word(text);
	bool has_event = slice_take_last(&word, ":") && is_event_name(word);
	/* With no event's name, a number that fills an address's width is an address. */
	if (has_period && (has_event || after.start - rest.start <= ADDRESS_WIDTH)) {
		record->period = period;
		rest = after;
	}
	if (has_event) {
		record->event = word;
		rest.start = word.end + 1;
	}
	return rest;
}

/* Reads the line on the assumption that a field ends with this colon. */
static inline bool read_around(struct slice line, const char *colon, struct perf_record *record,
			       struct slice *rest)
{
	struct slice before = { line.start, colon + 1 };
	*rest = (struct slice){ colon + 1, line.end };
	if (take_last_time(&before, record)) {
		read_thread(before, colon, record);
		*rest = read_forward(*rest, record);
		return true;
	}
	before.end = colon;
	struct slice word = slice_take_last_word(&before);
	if (!is_event_name(word))
		return false;
	record->event = word;
	read_backward(before, record);
	return true;
}

static inline bool ends_field(const char *colon, struct slice line)
{
	return colon + 1 == line.end || (colon < line.end && colon[1] == ' ');
}

/*
 * Whether a colon within the width of a name ends a field. If it were part of the name, the
 * thread's id would follow it.
 */
static bool is_past_name(struct slice line, const char *colon, const struct perf_record *found)
{
	struct slice next = first_word(slice_trim_start((struct slice){ colon + 1, line.end }));
	if (slice_empty(next) || (is_hex(*next.start) && next.end - colon > ADDRESS_WIDTH))
		return true;
	bool time_comes_first = slice_empty(found->comm) && found->tid == PERF_NO_ID &&
				colon - line.start == TIME_WIDTH;
	return found->has_time && (!slice_empty(found->event) || time_comes_first);
}

/*
 * First tries the colons that lie too far in to be part of a name, from the left. Then it tries the
 * others, from the right.
 */
static bool read_at_colon(struct slice line, struct perf_record *record, struct slice *rest)
{
	size_t size = slice_size(line) < FIELDS_LIMIT ? slice_size(line) : FIELDS_LIMIT;
	for (size_t at = PERF_NAME_LIMIT + 1; at < size; at += 16)
		for (uint64_t bits = find16(line.start + at, ':'); bits; bits &= bits - 1) {
			const char *colon = line.start + at + __builtin_ctzll(bits);
			if (ends_field(colon, line) && read_around(line, colon, record, rest))
				return true;
		}
	for (const char *colon = line.start + PERF_NAME_LIMIT; colon > line.start; colon--) {
		if (*colon != ':' || !ends_field(colon, line))
			continue;
		struct perf_record found = *record;
		if (read_around(line, colon, &found, rest) && is_past_name(line, colon, &found)) {
			*record = found;
			return true;
		}
	}
	return false;
}

/*
 * The last word of `text` that is an address, right-aligned in its width after a space. A physical
 * address looks the same but has no symbol after it, so one that has is preferred.
 */
static const char *last_address(struct slice text)
{
	const char *bare = NULL;
	for (struct slice left = slice_trim_end(text); slice_size(left) > ADDRESS_WIDTH;
	     left = slice_trim_end(left)) {
		const char *field = left.end - ADDRESS_WIDTH;
		struct slice word = slice_take_last_word(&left);
		if (word.start < field || field[-1] != ' ')
			continue;
		uint64_t digits = 0xffff & (0xffffU << (word.start - field));
		if (find_hex16(field) != digits || (find16(field, ' ') | digits) != 0xffff)
			continue;
		struct slice next =
			first_word(slice_trim_start((struct slice){ word.end, text.end }));
		if (!slice_empty(next) && !frame_is_page_size(next))
			return word.start;
		bare = word.start;
	}
	return bare;
}

struct slice header_own_frame(struct slice rest)
{
	const char *start = last_address(rest);
	struct slice text = slice_trim_start(rest);
	if (!start && slice_ends(text, ")") && is_hex(*text.start))
		start = text.start;
	return (struct slice){ start ?: rest.end, rest.end };
}

/* Reads a line with no time and no event, which has at most a thread, a period and an address. */
static enum header_evidence read_bare(struct slice line, struct perf_record *record,
				      struct slice *rest)
{
	bool ends_in_space = slice_ends(line, " ") || slice_ends(line, " \r");
	const char *address = last_address(line), *end = line.end;
	if (address) {
		struct slice word = first_word((struct slice){ address, line.end });
		end = word.end - ADDRESS_WIDTH - 1;
		/*
		 * An id after an empty, padded name has as many spaces before it as an address has.
		 */
		struct slice before = { line.start, end };
		if (!slice_empty(before) && slice_size(before) <= PERF_NAME_LIMIT &&
		    slice_empty(slice_trim_end(before))) {
			address = NULL;
			end = line.end;
		}
	}
	*rest = slice_trim_end((struct slice){ end, line.end });
	read_backward((struct slice){ line.start, end }, record);
	if (slice_size(record->comm) > PERF_NAME_LIMIT)
		return HEADER_NONE;
	if (address)
		return end == line.start || end[-1] == ' ' ? HEADER_SURE : HEADER_NONE;
	return ends_in_space || record->tid != PERF_NO_ID ? HEADER_IF_STACK : HEADER_NONE;
}

/*
 * A header that has an event but no time has the same shape as prose such as "Error 12 occurred:
 * see above", so it needs more evidence.
 */
static enum header_evidence judge_timeless(struct slice line, const struct perf_record *record,
					   struct slice rest)
{
	bool has_thread = record->tid != PERF_NO_ID || record->cpu != PERF_NO_ID;
	bool is_tracepoint = memchr(record->event.start, ':', slice_size(record->event));
	if (last_address(rest) ||
	    (has_thread && (slice_empty(rest) || is_tracepoint || header_is_padded(line))))
		return HEADER_SURE;
	return HEADER_IF_STACK;
}

enum header_evidence header_parse(struct slice line, struct perf_record *record, struct slice *rest)
{
	struct slice none = { line.start, line.start };
	const struct perf_record blank = {
		.pid = PERF_NO_ID, .tid = PERF_NO_ID, .cpu = PERF_NO_ID, .comm = none, .event = none
	};
	*record = blank;
	struct slice untrimmed = line;
	line = slice_trim_end(line);
	bool found = read_at_colon(line, record, rest);
	if (record->has_time)
		return HEADER_SURE;

	const char *side_band = slice_find(line, "PERF_RECORD_");
	if (side_band) {
		*record = blank;
		*rest = none;
		read_side_band((struct slice){ side_band, line.end }, record);
		return HEADER_SURE;
	}
	return found ? judge_timeless(line, record, *rest) : read_bare(untrimmed, record, rest);
}
