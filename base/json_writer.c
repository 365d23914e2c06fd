#include "base/json_writer.h"

#include "base/text.h"

static void begin_value(struct buf *out, const char *key)
{
	if (out->size && !strchr("{[", out->data[out->size - 1]))
		buf_add_char(out, ',');
	if (key)
		buf_printf(out, "\"%s\":", key);
}

void json_open(struct buf *out, const char *key, char bracket)
{
	begin_value(out, key);
	buf_add_char(out, bracket);
}

void json_close(struct buf *out, char bracket)
{
	buf_add_char(out, bracket);
}

void json_text(struct buf *out, const char *key, const char *text)
{
	begin_value(out, key);
	if (text)
		text_add_json(out, text);
	else
		buf_add_string(out, "null");
}

void json_count(struct buf *out, const char *key, uint64_t value)
{
	begin_value(out, key);
	buf_add_decimal(out, value);
}

void json_real(struct buf *out, const char *key, double value)
{
	begin_value(out, key);
	buf_printf(out, "%.15g", value);
}

void json_stack(struct buf *out, const char *key, const struct stacks *stacks, uint32_t stack,
		enum filter_frames frames)
{
	json_open(out, key, '[');
	struct stack ids = stacks_get(stacks, stack);
	for (size_t i = 0; i < ids.count; i++) {
		struct frame frame = stacks_frame(stacks, ids.frames[i]);
		if (frames == FILTER_ALL_FRAMES ||
		    (frames == FILTER_KERNEL_FRAMES) == !!(frame.flags & FRAME_KERNEL))
			json_text(out, NULL, frame.text);
	}
	json_close(out, ']');
}
