/*
 * Appends compact JSON to a buffer, and puts in the commas.
 *
 * Every function that writes a value takes the key that it has in the enclosing object. Pass NULL
 * for an item of an array, and for the outermost value.
 *
 *	json_begin_object(out, NULL);
 *	json_string(out, "name", "cc1");
 *	json_begin_array(out, "tids");
 *	json_uint(out, NULL, 7);
 *	json_uint(out, NULL, 8);
 *	json_end_array(out);
 *	json_end_object(out);             gives {"name":"cc1","tids":[7,8]}
 *
 * The writer has no state but the buffer: a value gets a comma before it unless the buffer is empty
 * or ends with '{', '[' or a newline. So objects that are each followed by a newline make JSON
 * Lines, and members written to an empty buffer can be kept and given to json_raw() later.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

void json_begin_object(struct buf *out, const char *key);
void json_end_object(struct buf *out);
void json_begin_array(struct buf *out, const char *key);
void json_end_array(struct buf *out);

/* Any bytes become valid UTF-8 that is also safe inside an HTML script element. NULL is null. */
void json_string(struct buf *out, const char *key, const char *text);
void json_uint(struct buf *out, const char *key, uint64_t value);
void json_int(struct buf *out, const char *key, int64_t value);
/* Has up to 15 significant digits. JSON has no infinity and no NaN, so those are null. */
void json_double(struct buf *out, const char *key, double value);
/* Writes `thousandths` / 1000 exactly, with three decimals: 1500 is 1.500. */
void json_thousandths(struct buf *out, const char *key, uint64_t thousandths);
void json_bool(struct buf *out, const char *key, bool value);
void json_null(struct buf *out, const char *key);
/* Copies text that is already JSON: a value or, with a NULL key, a run of members or items. */
void json_raw(struct buf *out, const char *key, const char *json);

/* Puts the next value, which must follow, on a line of its own. */
void json_break_line(struct buf *out);
