#include "capture/decode.h"

#include <string.h>

#include "capture/framing.h"

enum {
	DEFINITION_OVERHEAD = 48
};

void decoder_init(struct decoder *decoder)
{
	*decoder = (struct decoder){ .highest = {
					     [FIELD_NUMBER] = UINT32_MAX,
					     [FIELD_CPU] = CAPTURE_MAX_CPU,
					     [FIELD_FILE_KIND] = CAPTURE_FILE_JIT,
					     [FIELD_OBJECT_KIND] = CAPTURE_OBJECT_OTHER,
					     [FIELD_ROLE] = CAPTURE_TARGET,
					     [FIELD_SOCKET_SIDE] = CAPTURE_LISTENING,
					     [FIELD_SOCKET_WHAT] = CAPTURE_ARRIVED,
					     [FIELD_GOROUTINE_WHAT] = CAPTURE_ENDS,
				     } };
}

void decoder_start_block(struct decoder *decoder, const void *contents, size_t size)
{
	struct cursor block = cursor_over(contents, size);
	uint64_t times_size = cursor_varint(&block);
	const void *times = cursor_bytes(&block, times_size);
	decoder->times = cursor_over(times, times ? times_size : 0);
	decoder->records = block;
	decoder->time_ns = 0;
}

/* Most numbers are one byte. A field past the end of its record is zero. */
ALWAYS_INLINE uint64_t take_field_number(struct cursor *body)
{
	if (body->at == body->end)
		return 0;
	return *body->at < 0x80 ? *body->at++ : cursor_varint(body);
}

static const char *take_text(struct cursor *body)
{
	const uint8_t *end = memchr(body->at, '\0', cursor_left(body));
	if (end && end - body->at <= CAPTURE_MAX_TEXT)
		return cursor_bytes(body, end + 1 - body->at);
	cursor_fail(body);
	return "";
}

static bool take_build_id(struct cursor *body, struct capture_file *file)
{
	uint64_t size = take_field_number(body);
	const void *bytes = cursor_bytes(body, size);
	if (!bytes || size > CAPTURE_MAX_BUILD_ID)
		return false;
	memset(file->build_id, 0, sizeof(file->build_id));
	memcpy(file->build_id, bytes, size);
	file->build_id_size = size;
	return true;
}

_Static_assert(CAPTURE_MAX_ARGUMENTS == CAPTURE_MAX_STACK_FRAMES, "they share decoder.ids");

/* Only a string's id may be 0. */
static bool take_ids(struct decoder *decoder, struct cursor *body, enum field_kind kind,
		     uint32_t *count, const uint32_t **ids)
{
	uint64_t wanted = take_field_number(body);
	if (wanted > ARRAY_SIZE(decoder->ids))
		return false;
	for (uint64_t i = 0; i < wanted; i++) {
		uint64_t id = cursor_varint(body);
		if ((!id && kind != FIELD_STRING) || id > decoder->highest[kind])
			return false;
		decoder->ids[i] = id;
	}
	*count = wanted;
	*ids = decoder->ids;
	return true;
}

static bool take_names(struct decoder *decoder, struct cursor *body, struct capture_names *names)
{
	uint64_t count = take_field_number(body);
	if (!count || count > CAPTURE_MAX_INLINE_DEPTH)
		return false;
	for (uint64_t i = 0; i < count; i++) {
		decoder->names[i] =
			(struct capture_name){ .function = take_text(body), .line = "" };
		decoder->names[i].source = take_text(body);
	}
	names->count = count;
	names->names = decoder->names;
	return true;
}

static bool take_lines(struct decoder *decoder, struct cursor *body, uint32_t name_count)
{
	uint64_t count = take_field_number(body);
	for (uint64_t i = 0; i < count && count == name_count; i++) {
		decoder->names[i].line = take_text(body);
		decoder->names[i].in_library = cursor_varint(body) & 1;
	}
	return !count || count == name_count;
}

static bool take_rare_field(struct decoder *decoder, struct cursor *body,
			    struct capture_record *record, const struct field *field)
{
	switch (field->kind) {
	case FIELD_BOOL:
		FIELD_OF(bool, record, field) = take_field_number(body);
		return true;
	case FIELD_TEXT:
		FIELD_OF(const char *, record, field) = cursor_left(body) ? take_text(body) : "";
		return true;
	case FIELD_BUILD_ID:
		return take_build_id(body, &record->file);
	case FIELD_FRAME_LIST:
		return take_ids(decoder, body, FIELD_FRAME, &record->stack.count,
				&record->stack.frames);
	case FIELD_ARGUMENT_LIST:
		return take_ids(decoder, body, FIELD_STRING, &record->process.argument_count,
				&record->process.arguments);
	case FIELD_LINE_LIST:
		return take_lines(decoder, body, record->names.count);
	case FIELD_NAME_LIST:
		return take_names(decoder, body, &record->names);
	default:
		FIELD_OF(uint64_t, record, field) = take_field_number(body);
		return true;
	}
}

ALWAYS_INLINE bool take_field(struct decoder *decoder, struct cursor *body,
			      struct capture_record *record, const struct field *field)
{
	if (field->kind < FIELD_RANGED_KINDS) {
		uint64_t value = take_field_number(body);
		FIELD_OF(uint32_t, record, field) = value;
		return value <= decoder->highest[field->kind];
	}
	if (field->kind == FIELD_STATE) {
		uint64_t state = take_field_number(body);
		FIELD_OF(char, record, field) = (char)state;
		return !state || (state | 0x20) - 'a' < 26;
	}
	/* A copy, so that the caller's cursor can stay in registers. */
	struct cursor rest = *body;
	bool valid = take_rare_field(decoder, &rest, record, field);
	*body = rest;
	return valid;
}

/* Admits the id that starts `body` if it is the next one. Threads and processes can be restated. */
static bool define(struct decoder *decoder, struct cursor body, enum field_kind kind)
{
	uint64_t id = take_field_number(&body);
	if (decoder->takes_any_id)
		return true;
	if (id != decoder->highest[kind] + UINT64_C(1) || id == UINT32_MAX)
		return id && (kind == FIELD_THREAD || kind == FIELD_PROCESS);
	decoder->highest[kind]++;
	return true;
}

ALWAYS_INLINE int take_fields(struct decoder *decoder, const struct schema *schema,
			      struct cursor body, struct capture_record *record, struct error *err)
{
	if (schema->defines || !schema->timed)
		decoder->definitions_size += cursor_left(&body) + DEFINITION_OVERHEAD;
	if (schema->defines && !define(decoder, body, schema->fields[0].kind))
		return error_set(err, "a %s record is out of order", schema->name);
	const struct field *fields = schema->fields;
	UNROLL_FIELDS
	for (uint32_t i = 0, count = schema->count; i < count; i++)
		if (!take_field(decoder, &body, record, &fields[i]) || body.failed)
			return error_set(err, "a %s record has a bad '%s'", schema->name,
					 fields[i].name);
	if (schema == &capture_schemas[CAPTURE_SAVED_NAME] && !record->saved_name.frame)
		return error_set(err, "a %s record names no frame", schema->name);
	return 1;
}

/* Apart from decoder_next(), which holds copies unrolled for the most frequent types. */
__attribute__((noinline)) static int
take_any_fields(struct decoder *decoder, const struct schema *schema, struct cursor body,
		struct capture_record *record, struct error *err)
{
	return take_fields(decoder, schema, body, record, err);
}

int decoder_next(struct decoder *decoder, struct capture_record *record, struct error *err)
{
	struct cursor *records = &decoder->records;
	while (cursor_left(records)) {
		uint64_t head = take_field_number(records);
		uint64_t size = cursor_varint(records);
		const uint8_t *body = cursor_bytes(records, size);
		uint64_t type = head >> 1;
		bool timed = head & 1;
		if (timed)
			decoder->time_ns += zigzag_decode(cursor_varint(&decoder->times));
		if (records->failed)
			break;
		if (decoder->times.failed || decoder->time_ns > INT64_MAX)
			return error_set(err, "a record has a bad time");
		if (!type || type >= SCHEMA_TYPES)
			continue;

		const struct schema *schema = &capture_schemas[type];
		if (timed != schema->timed)
			return error_set(err, "a %s record has a bad head", schema->name);
		record->type = type;
		record->time_ns = timed ? decoder->time_ns : 0;
		struct cursor fields = { body, body + size, false };
		if (type == CAPTURE_SWITCH)
			return take_fields(decoder, &capture_schemas[CAPTURE_SWITCH], fields,
					   record, err);
		if (type == CAPTURE_WAKE)
			return take_fields(decoder, &capture_schemas[CAPTURE_WAKE], fields, record,
					   err);
		if (type == CAPTURE_SOCKET_EVENT)
			return take_fields(decoder, &capture_schemas[CAPTURE_SOCKET_EVENT], fields,
					   record, err);
		return take_any_fields(decoder, schema, fields, record, err);
	}
	return records->failed ? error_set(err, "a record runs past its end") : 0;
}
