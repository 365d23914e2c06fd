#include "base/text.h"

#include <iconv.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/slice.h"

struct unit {
	const char *name;
	uint64_t size;
};

/* Reads the digits at *text, if there are any. Returns false if they overflow. */
static bool take_digits(const char **text, uint64_t *value)
{
	for (*value = 0; is_digit(**text); (*text)++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, **text - '0', value))
			return false;
	return true;
}

bool text_to_u64(const char *text, uint64_t *value)
{
	return is_digit(*text) && take_digits(&text, value) && !*text;
}

/* Multiplies the decimal number from `text` to `end` by `unit`, exactly, and rounds down. */
static bool scale_decimal(const char *text, const char *end, uint64_t unit, uint64_t *value)
{
	uint64_t whole, part = 0;
	if (!is_digit(text[*text == '.']) || !take_digits(&text, &whole))
		return false;
	if (text < end && *text == '.') {
		for (; end > text + 1 && is_digit(end[-1]); end--)
			part = (part + (end[-1] - '0') * unit) / 10;
		text++;
	}
	return text == end && !__builtin_mul_overflow(whole, unit, value) &&
	       !__builtin_add_overflow(*value, part, value);
}

static const char *number_end(const char *text)
{
	return text + strspn(text, "0123456789.");
}

bool text_to_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns)
{
	const struct unit units[] = {
		{ "", bare_unit_ns },   { "ns", 1 },
		{ "us", NS_PER_US },    { "\u00b5s", NS_PER_US },
		{ "ms", NS_PER_MS },    { "s", NS_PER_S },
		{ "m", 60 * NS_PER_S }, { "h", 3600 * NS_PER_S },
	};
	const char *suffix = number_end(text);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(suffix, units[i].name))
			return units[i].size && scale_decimal(text, suffix, units[i].size, ns);
	return false;
}

bool text_to_size(const char *text, uint64_t *bytes)
{
	static const char letters[] = "kKmMgG";
	const char *suffix = number_end(text), *letter = *suffix ? strchr(letters, *suffix) : NULL;
	const char *rest = letter ? suffix + 1 : suffix;
	if (*rest && strcasecmp(rest, "B") != 0 && (!letter || strcasecmp(rest, "iB") != 0))
		return false;
	unsigned shift = letter ? 10 * (1 + (letter - letters) / 2) : 0;
	return scale_decimal(text, suffix, UINT64_C(1) << shift, bytes);
}

/* Prints three significant figures, in the smallest unit that fits. Each is 1000 of the last. */
static struct short_text three_figures(uint64_t value, const char *const units[4])
{
	double scaled = (double)value;
	int unit = 0;
	for (; scaled >= 999.5 && unit < 3; unit++)
		scaled /= 1000;
	int decimals = !unit || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
	struct short_text result;
	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, scaled, units[unit]);
	return result;
}

struct short_text text_duration(uint64_t ns)
{
	return three_figures(ns, (const char *const[]){ "ns", "us", "ms", "s" });
}

struct short_text text_bytes(uint64_t size)
{
	return three_figures(size, (const char *const[]){ "B", "kB", "MB", "GB" });
}

struct short_text text_count(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	struct short_text result = { "" };
	char *out = result.text;
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return result;
}

enum {
	NOT_UTF8 = 0x110000 /* past the last code point */
};

/* Reads one character, or one byte that is not part of any. */
static uint32_t take_character(const char **text)
{
	const uint8_t *bytes = (const uint8_t *)(*text)++;
	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
		return NOT_UTF8;
	int more = 1 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t code = bytes[0] & (0x3f >> more);
	for (int i = 1; i <= more; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return NOT_UTF8;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	if (code < smallest[more] || code >= NOT_UTF8 || (code >= 0xd800 && code <= 0xdfff))
		return NOT_UTF8;
	*text += more;
	return code;
}

/* Whether a character moves the cursor, reorders text, or is not a valid character at all. */
static bool is_unprintable(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
	       code == 0xfffe || code == 0xffff || code == NOT_UTF8;
}

void text_add_terminal(struct buf *out, const char *text)
{
	while (*text) {
		const char *start = text;
		if (is_unprintable(take_character(&text)))
			buf_add_char(out, '?');
		else
			buf_add(out, start, text - start);
	}
}

static bool is_plain_in_json(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '<';
}

void text_add_json(struct buf *out, const char *text)
{
	buf_add_char(out, '"');
	while (*text) {
		const char *start = text;
		while (is_plain_in_json(*text))
			text++;
		if (text > start) {
			buf_add(out, start, text - start);
			continue;
		}
		uint32_t code = take_character(&text);
		if (code == '"' || code == '\\')
			buf_printf(out, "\\%c", *start);
		else if (is_unprintable(code) || code == '<')
			buf_printf(out, "\\u%04x", code == NOT_UTF8 ? 0xfffd : code);
		else
			buf_add(out, start, text - start);
	}
	buf_add_char(out, '"');
}

void text_add_xml(struct buf *out, const char *text)
{
	static const char *const entities[] = {
		['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;",
	};
	while (*text) {
		const char *start = text;
		uint32_t code = take_character(&text);
		if (code < ARRAY_SIZE(entities) && entities[code])
			buf_add_string(out, entities[code]);
		else if (is_unprintable(code))
			buf_add_char(out, '?');
		else
			buf_add(out, start, text - start);
	}
}

static bool is_printable_text(const char *text)
{
	while (*text)
		if (is_unprintable(take_character(&text)))
			return false;
	return true;
}

/* $'...' can spell any byte without showing it to the terminal. */
static void add_escaped_word(struct buf *out, const char *text)
{
	buf_add_string(out, "$'");
	for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++)
		if (*byte < ' ' || *byte > '~' || *byte == '\'' || *byte == '\\')
			buf_printf(out, "\\%03o", *byte);
		else
			buf_add_char(out, (char)*byte);
	buf_add_char(out, '\'');
}

void text_add_shell(struct buf *out, const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%";
	if (*text && !text[strspn(text, plain)]) {
		buf_add_string(out, text);
	} else if (!is_printable_text(text)) {
		add_escaped_word(out, text);
	} else {
		buf_add_char(out, '\'');
		for (; *text; text++)
			if (*text == '\'')
				buf_add_string(out, "'\\''");
			else
				buf_add_char(out, *text);
		buf_add_char(out, '\'');
	}
}

void text_add_wide(struct buf *out, const void *characters, size_t size, size_t width)
{
	if (!width || !size) {
		buf_add(out, characters, size);
		return;
	}
	iconv_t to_utf8 = iconv_open("UTF-8", "WCHAR_T");
	for (size_t at = 0; at + width <= size && width <= sizeof(wchar_t); at += width) {
		wchar_t wide = 0;
		memcpy(&wide, (const char *)characters + at, width);
		size_t left = sizeof(wide), room = MB_LEN_MAX;
		char *end = buf_reserve(out, room);
		if (iconv(to_utf8, &(char *){ (char *)&wide }, &left, &end, &room))
			*end++ = '?';
		out->size = end - out->data;
	}
	iconv_close(to_utf8);
}
