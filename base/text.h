/* Numbers and times to and from text, and escaping that keeps names from a trace inert. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

/* Each takes the whole string or returns false. */
bool text_to_u64(const char *text, uint64_t *value);
/* "1.5", "10ms", "250us", "3ns", "2s", "1m". A bare number counts in `bare_unit_ns`. */
bool text_to_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns);
/* "4096", "64k", "16M", "1GiB": bytes, with suffixes that count in powers of 1024. */
bool text_to_size(const char *text, uint64_t *bytes);

/* Returned by value, to use inside one call: printf("%s", text_duration(ns).text). */
struct short_text {
	char text[32];
};

struct short_text text_duration(uint64_t ns); /* "12.9 s", "340 us" */
struct short_text text_bytes(uint64_t size);  /* "1.25 MB" */
struct short_text text_count(uint64_t count); /* "36,330" */

/* Control characters (C0, DEL, C1, bidirectional overrides) and invalid UTF-8 become '?'. */
void text_add_terminal(struct buf *out, const char *text);
/* A quoted JSON string, valid UTF-8, that is also safe inside an HTML script element. */
void text_add_json(struct buf *out, const char *text);
/* Text or an attribute value for HTML and XML. */
void text_add_xml(struct buf *out, const char *text);
/* One shell word, quoted only if it must be. */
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
