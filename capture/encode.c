#include "capture/encode.h"

#include "capture/framing.h"
#include "capture/schema.h"

static void add_text(struct buf *out, const char *text)
{
	if (text)
		buf_add(out, text, strnlen(text, CAPTURE_MAX_TEXT));
	buf_add_char(out, '\0');
}

static void add_ids(struct buf *out, const uint32_t *ids, uint32_t count)
{
	buf_add_varint(out, count);
	for (uint32_t i = 0; i < count; i++)
		buf_add_varint(out, ids[i]);
}

/* The list is empty if it would say nothing. */
static void add_lines(struct buf *out, const struct capture_names *names)
{
	bool any = capture_names_have_lines(names);
	buf_add_varint(out, any ? names->count : 0);
	for (uint32_t i = 0; any && i < names->count; i++) {
		add_text(out, names->names[i].line);
		buf_add_varint(out, names->names[i].in_library);
	}
}

ALWAYS_INLINE void add_field(struct buf *out, const struct capture_record *record,
			     const struct field *field)
{
	switch (field->kind) {
	case FIELD_STATE:
	case FIELD_BOOL:
		buf_add_varint(out, FIELD_OF(const uint8_t, record, field));
		break;
	case FIELD_WIDE:
	case FIELD_ADDRESS:
		buf_add_varint(out, FIELD_OF(const uint64_t, record, field));
		break;
	case FIELD_TEXT:
		add_text(out, FIELD_OF(const char *const, record, field));
		break;
	case FIELD_BUILD_ID:
		buf_add_varint(out, record->file.build_id_size);
		buf_add(out, record->file.build_id, record->file.build_id_size);
		break;
	case FIELD_FRAME_LIST:
		add_ids(out, record->stack.frames, record->stack.count);
		break;
	case FIELD_ARGUMENT_LIST:
		add_ids(out, record->process.arguments, record->process.argument_count);
		break;
	case FIELD_LINE_LIST:
		add_lines(out, &record->names);
		break;
	case FIELD_NAME_LIST:
		buf_add_varint(out, record->names.count);
		for (uint32_t i = 0; i < record->names.count; i++) {
			add_text(out, record->names.names[i].function);
			add_text(out, record->names.names[i].source);
		}
		break;
	default:
		buf_add_varint(out, FIELD_OF(const uint32_t, record, field));
	}
}

/* Fills in the size before a body, for which one byte was left. */
static void set_body_size(struct buf *out, size_t body)
{
	size_t size = out->size - body, extra = 0;
	for (size_t rest = size; rest >= 0x80; rest >>= 7)
		extra++;
	if (extra) {
		buf_reserve(out, extra);
		memmove(out->data + body + extra, out->data + body, size);
		out->size += extra;
	}
	for (size_t i = 0; i <= extra; i++, size >>= 7)
		out->data[body - 1 + i] = (char)(i < extra ? size | 0x80 : size);
}

ALWAYS_INLINE void add_record(struct encoder *encoder, const struct schema *schema,
			      const struct capture_record *record)
{
	if (schema->timed) {
		buf_add_varint(&encoder->times, zigzag_encode(record->time_ns - encoder->time_ns));
		encoder->time_ns = record->time_ns;
	}
	struct buf *out = &encoder->records;
	buf_add_varint(out, record->type << 1 | schema->timed);
	buf_add_char(out, 0);

	/* A field that is zero or empty is one zero byte; at the end those are left out. */
	size_t body = out->size, needed = body;
	UNROLL_FIELDS
	for (uint32_t i = 0; i < schema->count; i++) {
		size_t start = out->size;
		add_field(out, record, &schema->fields[i]);
		if (out->data[start])
			needed = out->size;
	}
	out->size = needed;
	set_body_size(out, body);
}

void encoder_add(struct encoder *encoder, const struct capture_record *record)
{
	if (record->type == CAPTURE_SWITCH)
		add_record(encoder, &capture_schemas[CAPTURE_SWITCH], record);
	else if (record->type == CAPTURE_WAKE)
		add_record(encoder, &capture_schemas[CAPTURE_WAKE], record);
	else if (record->type == CAPTURE_SOCKET_EVENT)
		add_record(encoder, &capture_schemas[CAPTURE_SOCKET_EVENT], record);
	else
		add_record(encoder, &capture_schemas[record->type], record);
}

void encoder_finish(struct encoder *encoder, struct buf *out)
{
	buf_add_varint(out, encoder->times.size);
	buf_add(out, encoder->times.data, encoder->times.size);
	buf_add(out, encoder->records.data, encoder->records.size);
	encoder->times.size = encoder->records.size = 0;
	encoder->time_ns = 0;
}

void encoder_deinit(struct encoder *encoder)
{
	buf_deinit(&encoder->times);
	buf_deinit(&encoder->records);
}
