#include "sources/perf/parse/frame.h"

#include "base/alloc.h"
#include "base/names.h"

const char *frame_skip_any_address(struct slice line)
{
	const char *start = slice_trim_start(line).start, *end = start;
	while (end < line.end && is_hex(*end))
		end++;
	return end > start && end - start <= 16 && (end == line.end || is_space(*end)) ? end : NULL;
}

static bool starts_like_module(const char *open)
{
	return open[-1] == ' ' && (open[1] == '/' || open[1] == '[');
}

/*
 * The parenthesis that opens the module at the end of `text`, or NULL. Symbols and paths both hold
 * parentheses, and not always in pairs.
 */
static const char *find_module(struct slice text)
{
	if (!slice_ends(text, ")"))
		return NULL;
	const char *paired = NULL, *likely = NULL;
	size_t depth = 0;
	for (const char *at = text.end - 1; at > text.start && !(paired && likely); at--) {
		if (*at == ')')
			depth++;
		if (*at != '(')
			continue;
		if (!paired && --depth == 0)
			paired = at;
		if (starts_like_module(at) && (!likely || at == paired))
			likely = at;
	}
	return likely ?: paired && paired[-1] == ' ' ? paired : NULL;
}

static struct slice without_offset(struct slice text)
{
	return (struct slice){ text.start,
			       text.start + name_without_offset(text.start, slice_size(text)) };
}

void frame_parse(struct slice text, struct perf_frame *frame)
{
	text = slice_trim_end(text);
	struct slice module = { text.end, text.end };
	const char *open = find_module(text);
	if (open) {
		module = without_offset((struct slice){ open + 1, text.end - 1 });
		slice_take_last(&module, " (deleted)");
		text.end = open;
	}
	if (slice_is(module, "[unknown]") || slice_is(module, "inlined") || slice_ends(module, "/"))
		module.end = module.start;
	frame->module = module;

	text = slice_trim(text);
	frame->symbol = without_offset(text);
	frame->offset = (struct slice){ frame->symbol.end, text.end };
	if (slice_is(frame->symbol, "[unknown]"))
		frame->symbol.end = frame->symbol.start;
}

static const char *const trailer_words[] = { " ABI:", " ilen:", " insn:", " IPC:" };

/* Where the first branch record starts, as in "FROM/TO/P/-/-/3", or NULL. */
static const char *find_branches(struct slice text)
{
	for (const char *at = text.start; (at = memchr(at, '/', text.end - at)); at++) {
		if (text.end - at < (ptrdiff_t)strlen("/P/-/-/") || !strchr("PM-", at[1]) ||
		    at[2] != '/' || !strchr("X-", at[3]) || at[4] != '/' || !strchr("A-", at[5]) ||
		    at[6] != '/')
			continue;
		return memrchr(text.start, ' ', at - text.start);
	}
	return NULL;
}

struct slice frame_without_trailer(struct slice text)
{
	if (slice_ends(text, ")") && !memchr(text.start, '\t', slice_size(text)))
		return text;
	for (size_t i = 0; i < ARRAY_SIZE(trailer_words); i++)
		text.end = slice_find(text, trailer_words[i]) ?: text.end;
	text.end = find_branches(text) ?: text.end;
	const char *open = slice_find(text, " (/") ?: slice_find(text, " ([");
	size_t depth = 0;
	for (const char *at = open; at && at < text.end; at++) {
		depth += *at == '(';
		if (*at == ')' && --depth == 0)
			text.end = at + 1;
	}
	return slice_trim_end(text);
}

bool frame_is_source_line(struct slice line)
{
	line = slice_trim_end(line);
	if (!slice_take(&line, "  ") || is_space(*line.start) || slice_find(line, ": "))
		return false;
	slice_take_last(&line, " (inlined)");
	line.end = slice_find(line, " (discriminator ") ?: line.end;
	uint64_t number;
	if (slice_take_last_number(&line, &number) || slice_take_last(&line, "?"))
		return slice_ends(line, ":");
	/* With no line to give, perf repeats the address or the symbol. */
	return slice_ends(line, "]") || !slice_find(line, " ");
}

bool frame_is_page_size(struct slice word)
{
	uint64_t number;
	return slice_is(word, "N/A") || (slice_take_number(&word, &number) &&
					 slice_size(word) == 1 && !is_digit(*word.start));
}

bool frame_is_trailer_line(struct slice line)
{
	line = slice_trim_end(line);
	for (size_t i = 0; i < ARRAY_SIZE(trailer_words); i++)
		if (slice_find(line, trailer_words[i]))
			return true;
	if (slice_find(line, "/P/") || slice_find(line, "/M/") || slice_find(line, "/-/"))
		return true;
	const char *address_end = frame_skip_any_address(line);
	return address_end == line.end ||
	       (is_space(*line.start) && frame_is_page_size(slice_take_last_word(&line)));
}
