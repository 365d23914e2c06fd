#include "report/export/pprof.h"

#include "base/alloc.h"
#include "base/text.h"
#include "report/picture/painter.h"
#include "report/views.h"

/* The field numbers of profile.proto. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING_TABLE = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2,
	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_STR = 2,
	MAPPING_ID = 1,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_ID = 1,
	LOCATION_MAPPING_ID = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION_ID = 1,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
};

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
	THE_MAPPING = 1,
};

/* A function, its location and the string of its name all have the same id. */
struct encoder {
	struct buf out, message, inner, text;
	struct interner strings;
	VEC(bool) defined;         /* by string: whether it has a function yet */
	VEC(uint32_t) box_strings; /* by box, or 0 if it has not been used */
};

static void put_number(struct buf *out, unsigned field, uint64_t value)
{
	buf_add_varint(out, field << 3 | WIRE_VARINT);
	buf_add_varint(out, value);
}

static void put_bytes(struct buf *out, unsigned field, const void *data, size_t size)
{
	buf_add_varint(out, field << 3 | WIRE_BYTES);
	buf_add_varint(out, size);
	buf_add(out, data, size);
}

/* Moves `message` into `out`, which leaves it empty for its next use. */
static void put_message(struct buf *out, unsigned field, struct buf *message)
{
	put_bytes(out, field, message->data, message->size);
	message->size = 0;
}

/* Protocol buffers want valid UTF-8, and pprof prints names to a terminal as they are. */
static uint32_t string_id(struct encoder *encoder, const char *text)
{
	encoder->text.size = 0;
	text_add_terminal(&encoder->text, text);
	return intern_string(&encoder->strings, buf_string(&encoder->text));
}

static void define_function(struct encoder *encoder, uint32_t id)
{
	put_number(&encoder->message, FUNCTION_ID, id);
	put_number(&encoder->message, FUNCTION_NAME, id);
	put_message(&encoder->out, PROFILE_FUNCTION, &encoder->message);

	put_number(&encoder->inner, LINE_FUNCTION_ID, id);
	put_number(&encoder->message, LOCATION_ID, id);
	put_number(&encoder->message, LOCATION_MAPPING_ID, THE_MAPPING);
	put_message(&encoder->message, LOCATION_LINE, &encoder->inner);
	put_message(&encoder->out, PROFILE_LOCATION, &encoder->message);
}

/* Returns the id of the location of a box, which it defines if this is its first use. */
static uint32_t location_of(struct encoder *encoder, const struct boxes *boxes, uint32_t box_id)
{
	uint32_t *id = vec_slot(&encoder->box_strings, box_id);
	if (*id)
		return *id;
	struct box box = boxes_get(boxes, box_id);
	AUTO_FREE char *name =
		xasprintf("%s%s", box.role == BOX_WAKER ? "woken by " : "", box.name);
	*id = string_id(encoder, name);
	if (!*vec_slot(&encoder->defined, *id))
		define_function(encoder, *id);
	encoder->defined.items[*id] = true;
	return *id;
}

static void add_label(struct encoder *encoder, const char *key, const char *text)
{
	put_number(&encoder->inner, LABEL_KEY, string_id(encoder, key));
	put_number(&encoder->inner, LABEL_STR, string_id(encoder, text));
	put_message(&encoder->message, SAMPLE_LABEL, &encoder->inner);
}

static void add_samples(struct encoder *encoder, const struct chains *chains, const char *host)
{
	CLEANUP(boxes_deinit) struct boxes boxes = { 0 };
	CLEANUP(profile_deinit) struct profile lines = { 0 };
	paint_chains(&lines, &boxes, chains, 0, BOX_SLEEP);
	for (uint32_t i = 0; i < profile_line_count(&lines); i++) {
		struct profile_line line = profile_line(&lines, i);
		/* Defining a location uses the buffers of the sample, so that has to come first. */
		for (size_t j = 0; j < line.count; j++)
			location_of(encoder, &boxes, line.frames[j]);
		for (size_t j = line.count; j--;)
			buf_add_varint(&encoder->inner,
				       location_of(encoder, &boxes, line.frames[j]));
		put_message(&encoder->message, SAMPLE_LOCATION_ID, &encoder->inner);
		put_number(&encoder->message, SAMPLE_VALUE,
			   line.value < 0x1p63 ? (uint64_t)line.value : INT64_MAX);
		add_label(encoder, "thread", boxes_get(&boxes, line.frames[0]).name);
		add_label(encoder, "host", host);
		put_message(&encoder->out, PROFILE_SAMPLE, &encoder->message);
	}
}

static void add_value_type(struct encoder *encoder, unsigned field, const char *type)
{
	put_number(&encoder->message, VALUE_TYPE_TYPE, string_id(encoder, type));
	put_number(&encoder->message, VALUE_TYPE_UNIT, string_id(encoder, "nanoseconds"));
	put_message(&encoder->out, field, &encoder->message);
}

static void add_header(struct encoder *encoder, const struct trace *trace, enum view view)
{
	add_value_type(encoder, PROFILE_SAMPLE_TYPE, view_infos[view].measure);
	add_value_type(encoder, PROFILE_PERIOD_TYPE, view_infos[view].measure);
	put_number(&encoder->out, PROFILE_PERIOD, 1);
	put_number(&encoder->out, PROFILE_TIME_NANOS, trace->start_realtime_ns);
	put_number(&encoder->out, PROFILE_DURATION_NANOS, trace->end_ns - trace->start_ns);
	/* This keeps readers from looking for binaries to name the locations with. */
	put_number(&encoder->message, MAPPING_ID, THE_MAPPING);
	put_number(&encoder->message, MAPPING_HAS_FUNCTIONS, true);
	put_message(&encoder->out, PROFILE_MAPPING, &encoder->message);
}

void pprof_write(FILE *out, const struct trace *trace, const struct chains *chains, enum view view)
{
	struct encoder encoder = { 0 };
	add_header(&encoder, trace, view);
	add_samples(&encoder, chains, *trace->host ? trace->host : "unknown");
	for (uint32_t id = 0; id < interner_count(&encoder.strings); id++)
		put_bytes(&encoder.out, PROFILE_STRING_TABLE, interned_data(&encoder.strings, id),
			  interned_size(&encoder.strings, id));
	fwrite(encoder.out.data, 1, encoder.out.size, out);

	buf_deinit(&encoder.out);
	buf_deinit(&encoder.message);
	buf_deinit(&encoder.inner);
	buf_deinit(&encoder.text);
	interner_deinit(&encoder.strings);
	vec_deinit(&encoder.defined);
	vec_deinit(&encoder.box_strings);
}
