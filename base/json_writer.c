#include "base/json_writer.h"

#include <math.h>

#include "base/text.h"

static void add_comma_if_due(struct buf *out)
{
	char last = out->size ? out->data[out->size - 1] : '\n';
	if (last != '{' && last != '[' && last != '\n')
		buf_add_char(out, ',');
}

static void begin_value(struct buf *out, const char *key)
{
	add_comma_if_due(out);
	if (key) {
		text_add_json(out, key);
		buf_add_char(out, ':');
	}
}

void json_begin_object(struct buf *out, const char *key)
{
	json_raw(out, key, "{");
}

void json_end_object(struct buf *out)
{
	buf_add_char(out, '}');
}

void json_begin_array(struct buf *out, const char *key)
{
	json_raw(out, key, "[");
}

void json_end_array(struct buf *out)
{
	buf_add_char(out, ']');
}

void json_string(struct buf *out, const char *key, const char *text)
{
	if (!text) {
		json_null(out, key);
		return;
	}
	begin_value(out, key);
	text_add_json(out, text);
}

void json_uint(struct buf *out, const char *key, uint64_t value)
{
	begin_value(out, key);
	buf_add_decimal(out, value);
}

void json_int(struct buf *out, const char *key, int64_t value)
{
	begin_value(out, key);
	if (value < 0)
		buf_add_char(out, '-');
	buf_add_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_double(struct buf *out, const char *key, double value)
{
	if (!isfinite(value)) {
		json_null(out, key);
		return;
	}
	begin_value(out, key);
	buf_printf(out, "%.15g", value);
}

void json_thousandths(struct buf *out, const char *key, uint64_t thousandths)
{
	json_uint(out, key, thousandths / 1000);
	buf_add_char(out, '.');
	for (unsigned place = 100; place; place /= 10)
		buf_add_char(out, (char)('0' + thousandths / place % 10));
}

void json_bool(struct buf *out, const char *key, bool value)
{
	json_raw(out, key, value ? "true" : "false");
}

void json_null(struct buf *out, const char *key)
{
	json_raw(out, key, "null");
}

void json_raw(struct buf *out, const char *key, const char *json)
{
	begin_value(out, key);
	buf_add_string(out, json);
}

void json_break_line(struct buf *out)
{
	add_comma_if_due(out);
	buf_add_char(out, '\n');
}
