/* Reads and prints numbers and times, and escapes names from a trace so that they stay text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

/* Each of these three returns false unless the whole string has the right form. */
bool text_to_u64(const char *text, uint64_t *value);
/* Reads "10ms", "250us", "3ns", "2s", "1m" or "1.5". A bare number counts in `bare_unit_ns`. */
bool text_to_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns);
/* Reads "4096", "64k", "16M" or "1GiB" as bytes. The suffixes are powers of 1024. */
bool text_to_size(const char *text, uint64_t *bytes);

/* This is returned by value, for use inside one call: printf("%s", text_duration(ns).text). */
struct short_text {
	char text[32];
};

struct short_text text_duration(uint64_t ns); /* "12.9 s", "340 us" */
struct short_text text_bytes(uint64_t size);  /* "1.25 MB" */
struct short_text text_count(uint64_t count); /* "36,330" */

/* Control characters (C0, DEL, C1, bidirectional overrides) and invalid UTF-8 become '?'. */
void text_add_terminal(struct buf *out, const char *text);
/* Adds a quoted JSON string. Write JSON through base/json_writer.h, which calls this. */
void text_add_json(struct buf *out, const char *text);
/* Adds text or an attribute's value for HTML or XML. */
void text_add_xml(struct buf *out, const char *text);
/* Adds one word for a shell, which is quoted only if it has to be. */
void text_add_shell(struct buf *out, const char *text);

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

/* Appends characters of `width` bytes each, in this machine's order, as UTF-8. With 0 they are that
 * already. */
void text_add_wide(struct buf *out, const void *characters, size_t size, size_t width);
