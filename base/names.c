#include "base/names.h"

#include <ctype.h>
#include <stdbool.h>

/* Appends the text with the bytes that no line can hold replaced. Returns the copy. */
static char *add_clean(struct buf *out, const char *text, size_t length, char space)
{
	char *copy = buf_reserve(out, length);
	for (size_t i = 0; i < length; i++) {
		unsigned char c = text[i];
		if (c < ' ' || c == 0x7f)
			copy[i] = '?';
		else if (c == ';')
			copy[i] = ':';
		else if (c == ' ')
			copy[i] = space;
		else
			copy[i] = text[i];
	}
	out->size += length;
	return copy;
}

void name_add_text(struct buf *out, const char *text, size_t length)
{
	add_clean(out, text, length, ' ');
}

static bool is_separator(const char *text, size_t length)
{
	return length == 2 && text[0] == '-' && text[1] == '-';
}

void name_add_thread(struct buf *out, const char *text, size_t length)
{
	if (!length)
		buf_add_string(out, "[unnamed]");
	else if (is_separator(text, length))
		buf_add_string(out, "[--]");
	else
		add_clean(out, text, length, '_');
}

static size_t before_digits(const char *text, size_t end)
{
	while (end && isdigit((unsigned char)text[end - 1]))
		end--;
	return end;
}

/*
 * Returns where a final "12", "12." or "12.5" starts, or 0 if there is none. After a space,
 * flamegraph.pl would take it for a count.
 */
static size_t final_number(const char *text, size_t length)
{
	size_t end = length, start = before_digits(text, end);
	if (start && text[start - 1] == '.') {
		end = start - 1;
		start = before_digits(text, end);
	}
	return start < end ? start : 0;
}

void name_add_frame(struct buf *out, const char *text, size_t length)
{
	if (!length) {
		buf_add_string(out, "[unknown]");
	} else if (is_separator(text, length)) {
		buf_add_string(out, "[--]");
	} else {
		char *copy = add_clean(out, text, length, ' ');
		size_t number = final_number(copy, length);
		if (number && copy[number - 1] == ' ')
			copy[number - 1] = '_';
	}
}

/* Returns the end of `word` if that stands at `at`, and otherwise NULL. */
static const char *past(const char *at, const char *end, const char *word)
{
	size_t length = strlen(word);
	return (size_t)(end - at) >= length && memcmp(at, word, length) == 0 ? at + length : NULL;
}

static bool follows(const char *start, const char *at, const char *word)
{
	size_t length = strlen(word);
	return (size_t)(at - start) >= length && memcmp(at - length, word, length) == 0;
}

static bool follows_keyword(const char *start, const char *at, const char *keyword)
{
	if (!follows(start, at, keyword))
		return false;
	at -= strlen(keyword);
	return at == start || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
}

/* Returns the place after the bracket that closes the one at `at`, or `end`. */
static const char *past_group(const char *at, const char *end)
{
	size_t depth = 0;
	for (; at < end; at++) {
		if (*at == '(' || *at == '[' || *at == '{')
			depth++;
		else if ((*at == ')' || *at == ']' || *at == '}') && --depth == 0)
			return at + 1;
	}
	return end;
}

/*
 * The brackets in an operator's sign, as in "operator<<", must not be paired with others. Returns
 * the end of such a sign if one stands at `at`, and otherwise NULL.
 */
static const char *past_operator(const char *at, const char *end)
{
	static const char *const signs[] = { "()", "<=>", "<<=", ">>=", "<<", ">>",
					     "<=", ">=",  "<",   ">",   NULL };
	const char *after = NULL;
	for (const char *const *sign = signs; *sign && !after; sign++)
		after = past(at, end, *sign);
	return after;
}

/*
 * Whether "::" comes next, perhaps after qualifiers. Then the arguments before it belong to an
 * enclosing function, as in "outer(int)::Local::run".
 */
static bool opens_scope(const char *at, const char *end)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &", NULL };
	for (const char *const *qualifier = qualifiers; *qualifier; qualifier++)
		at = past(at, end, *qualifier) ?: at;
	return past(at, end, "::");
}

/* A JIT's name for a function may end in its source file. Returns where that starts, or `end`. */
static const char *find_path(const char *start, const char *end)
{
	for (const char *at = start; (at = memchr(at, '/', end - at)); at++)
		if (at > start && at + 1 < end && at[1] != ' ' && strchr(" :@.", at[-1]) &&
		    !follows(start, at, "operator "))
			return at;
	return end;
}

static bool is_folder(const char *start, const char *open, const char *after, const char *end)
{
	return past(after, end, "/") || (open[-1] == '/' && !follows(start, open, "operator/"));
}

static bool part_of_name(const char *start, const char *open, const char *end, bool keep_remarks)
{
	const char *after = past_group(open, end);
	return open == start || is_folder(start, open, after, end) || opens_scope(after, end) ||
	       past(open, end, "(anonymous namespace)") ||
	       (open[-1] == '.' && past(after, end, ".")) ||
	       follows_keyword(start, open, "decltype") ||
	       follows_keyword(start, open, "decltype ") || (keep_remarks && open[-1] == ' ');
}

static size_t before_parentheses(const char *text, size_t length, bool keep_remarks)
{
	if (!length || !memchr(text, '(', length))
		return length;
	const char *end = text + length, *path = find_path(text, end), *after;
	size_t angles = 0;
	for (const char *at = text; at < path; at = after) {
		if (follows_keyword(text, at, "operator") && (after = past_operator(at, end)))
			continue;
		after = at + 1;
		if (*at == '<')
			angles++;
		else if (*at == '>' && angles && !follows(text, at, "-"))
			angles--;
		else if (*at == '(' && !angles && !part_of_name(text, at, end, keep_remarks))
			return at - text;
		else if (*at == '(' || *at == '[' || *at == '{')
			after = past_group(at, end);
	}
	return length;
}

size_t name_without_arguments(const char *text, size_t length)
{
	return before_parentheses(text, length, true);
}

size_t name_without_parentheses(const char *text, size_t length)
{
	return before_parentheses(text, length, false);
}

size_t name_without_offset(const char *text, size_t length)
{
	size_t digits = length;
	while (digits && isxdigit((unsigned char)text[digits - 1]))
		digits--;
	return digits < length && follows(text, text + digits, "+0x") ? digits - 3 : length;
}
