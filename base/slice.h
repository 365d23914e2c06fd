/*
 * A slice is a run of text that belongs to someone else and need not end in a NUL. Parsers take
 * words and numbers off either end of one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct slice {
	const char *start, *end;
};

static inline struct slice slice_of(const char *text)
{
	return (struct slice){ text, text + strlen(text) };
}

static inline struct slice slice_over(const char *text, size_t size)
{
	return (struct slice){ text, size ? text + size : text };
}

static inline size_t slice_size(struct slice text)
{
	return text.end - text.start;
}

static inline bool slice_empty(struct slice text)
{
	return text.start == text.end;
}

static inline bool slice_equal(struct slice a, struct slice b)
{
	return slice_size(a) == slice_size(b) &&
	       (slice_empty(a) || memcmp(a.start, b.start, slice_size(a)) == 0);
}

static inline bool slice_is(struct slice text, const char *word)
{
	return slice_size(text) == strlen(word) && memcmp(text.start, word, strlen(word)) == 0;
}

static inline bool slice_starts(struct slice text, const char *word)
{
	return slice_size(text) >= strlen(word) && memcmp(text.start, word, strlen(word)) == 0;
}

static inline bool slice_ends(struct slice text, const char *word)
{
	return slice_size(text) >= strlen(word) &&
	       memcmp(text.end - strlen(word), word, strlen(word)) == 0;
}

static inline bool slice_has(struct slice text, char c)
{
	return !slice_empty(text) && memchr(text.start, c, slice_size(text));
}

/* Where `word` first stands, or NULL. */
static inline const char *slice_find(struct slice text, const char *word)
{
	return slice_empty(text) ? NULL : memmem(text.start, slice_size(text), word, strlen(word));
}

static inline struct slice slice_basename(struct slice path)
{
	const char *slash = slice_empty(path) ? NULL : memrchr(path.start, '/', slice_size(path));
	return (struct slice){ slash ? slash + 1 : path.start, path.end };
}

static inline bool is_digit(char c)
{
	return (unsigned char)(c - '0') < 10;
}

static inline bool is_hex(char c)
{
	return is_digit(c) || (unsigned char)((c | 0x20) - 'a') < 6;
}

static inline bool is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline struct slice slice_trim_start(struct slice text)
{
	while (text.start < text.end && is_space(*text.start))
		text.start++;
	return text;
}

static inline struct slice slice_trim_end(struct slice text)
{
	while (text.start < text.end && is_space(text.end[-1]))
		text.end--;
	return text;
}

static inline struct slice slice_trim(struct slice text)
{
	return slice_trim_start(slice_trim_end(text));
}

/* Each of these takes something off the slice and returns true, or leaves it as it was. */

static inline bool slice_take(struct slice *text, const char *word)
{
	if (!slice_starts(*text, word))
		return false;
	text->start += strlen(word);
	return true;
}

static inline bool slice_take_last(struct slice *text, const char *word)
{
	if (!slice_ends(*text, word))
		return false;
	text->end -= strlen(word);
	return true;
}

/* Decimal digits. A value past 64 bits is no number. */
static inline bool slice_take_number(struct slice *text, uint64_t *value)
{
	const char *at = text->start;
	uint64_t sum = 0;
	for (; at < text->end && is_digit(*at); at++)
		sum = sum * 10 + (*at - '0');
	size_t digits = at - text->start;
	if (!digits || digits > 20 ||
	    (digits == 20 && memcmp(text->start, "18446744073709551615", 20) > 0))
		return false;
	*value = sum;
	text->start = at;
	return true;
}

/* Hexadecimal digits, with no "0x" in front. More than 16 of them are no number. */
static inline bool slice_take_hex(struct slice *text, uint64_t *value)
{
	const char *at = text->start;
	uint64_t sum = 0;
	for (; at < text->end && is_hex(*at); at++)
		sum = sum << 4 | (is_digit(*at) ? *at - '0' : (*at | 0x20) - 'a' + 10);
	if (at == text->start || at - text->start > 16)
		return false;
	*value = sum;
	text->start = at;
	return true;
}

static inline bool slice_take_last_number(struct slice *text, uint64_t *value)
{
	const char *start = text->end;
	while (start > text->start && is_digit(start[-1]))
		start--;
	if (!slice_take_number(&(struct slice){ start, text->end }, value))
		return false;
	text->end = start;
	return true;
}

/* Takes and returns all that follows the last space. */
static inline struct slice slice_take_last_word(struct slice *text)
{
	struct slice word = { text->end, text->end };
	while (word.start > text->start && !is_space(word.start[-1]))
		word.start--;
	text->end = word.start;
	return word;
}
