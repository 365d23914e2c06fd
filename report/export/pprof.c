#include "report/export/pprof.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/heap.h"
#include "base/text.h"
#include "collapse/counted_stacks.h"
#include "report/picture/painter.h"
#include "report/views.h"

#define OTHER "[other]"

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

/* A function and its location have the same id. Parca needs those to count up from 1. */
struct encoder {
	struct buf out, message, inner, text;
	struct interner strings;
	struct map by_string; /* the functions */
	VEC(uint32_t) by_box; /* the same, or 0 if it has not been used */
};

struct about {
	const char *measure, *host;
	uint64_t unit_ns; /* of the lines' values, or 0 if they are no times */
	uint64_t start_ns, length_ns, most_samples;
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

/* Returns the id of the location with that name, which it defines if this is its first use. */
static uint32_t location_named(struct encoder *encoder, const char *name)
{
	uint32_t string = string_id(encoder, name);
	struct map_entry *known = map_slot(&encoder->by_string, string);
	if (known->value)
		return known->value;
	uint32_t id = known->value = encoder->by_string.count;
	put_number(&encoder->message, FUNCTION_ID, id);
	put_number(&encoder->message, FUNCTION_NAME, string);
	put_message(&encoder->out, PROFILE_FUNCTION, &encoder->message);

	put_number(&encoder->inner, LINE_FUNCTION_ID, id);
	put_number(&encoder->message, LOCATION_ID, id);
	put_number(&encoder->message, LOCATION_MAPPING_ID, THE_MAPPING);
	put_message(&encoder->message, LOCATION_LINE, &encoder->inner);
	put_message(&encoder->out, PROFILE_LOCATION, &encoder->message);
	return id;
}

static uint32_t location_of(struct encoder *encoder, const struct boxes *boxes, uint32_t box_id)
{
	uint32_t *id = vec_slot(&encoder->by_box, box_id);
	if (*id)
		return *id;
	struct box box = boxes_get(boxes, box_id);
	AUTO_FREE char *name =
		xasprintf("%s%s", box.role == BOX_WAKER ? "woken by " : "", box.name);
	return *id = location_named(encoder, name);
}

static void add_label(struct encoder *encoder, const char *key, const char *text)
{
	put_number(&encoder->inner, LABEL_KEY, string_id(encoder, key));
	put_number(&encoder->inner, LABEL_STR, string_id(encoder, text));
	put_message(&encoder->message, SAMPLE_LABEL, &encoder->inner);
}

/* Its locations are in `inner`. */
static void add_sample(struct encoder *encoder, double ns, const char *thread, const char *host)
{
	put_message(&encoder->message, SAMPLE_LOCATION_ID, &encoder->inner);
	put_number(&encoder->message, SAMPLE_VALUE, ns < 0x1p63 ? (uint64_t)ns : INT64_MAX);
	add_label(encoder, "thread", thread);
	add_label(encoder, "host", host);
	put_message(&encoder->out, PROFILE_SAMPLE, &encoder->message);
}

/* Returns, by line, whether it is one of the `count` heaviest. */
static bool *choose_lines(const struct profile *lines, uint64_t count)
{
	CLEANUP(heap_deinit) struct heap heaviest = { 0 };
	for (uint32_t i = 0; i < profile_line_count(lines); i++) {
		heap_push(&heaviest,
			  (struct heap_entry){ (uint64_t)MIN(profile_line(lines, i).value, 0x1p63),
					       .value = i });
		if (heaviest.entries.count > count)
			heap_remove_first(&heaviest);
	}
	bool *chosen = xcalloc(profile_line_count(lines) + 1, sizeof(bool));
	vec_foreach (entry, &heaviest.entries)
		chosen[entry->value] = true;
	return chosen;
}

static void add_samples(struct encoder *encoder, const struct profile *lines,
			const struct boxes *boxes, const struct about *about)
{
	const char *host = about->host;
	uint64_t most = about->most_samples;
	AUTO_FREE bool *chosen =
		most && profile_line_count(lines) > most ? choose_lines(lines, most - 1) : NULL;
	double other = 0;
	for (uint32_t i = 0; i < profile_line_count(lines); i++) {
		struct profile_line line = profile_line(lines, i);
		if (chosen && !chosen[i]) {
			other += line.value;
			continue;
		}
		/* Defining a location uses the buffers of the sample, so that has to come first. */
		for (size_t j = 0; j < line.count; j++)
			location_of(encoder, boxes, line.frames[j]);
		for (size_t j = line.count; j--;)
			buf_add_varint(&encoder->inner,
				       location_of(encoder, boxes, line.frames[j]));
		add_sample(encoder, line.value * (double)(about->unit_ns ?: 1),
			   boxes_get(boxes, line.frames[0]).name, host);
	}
	if (chosen) {
		buf_add_varint(&encoder->inner, location_named(encoder, OTHER));
		add_sample(encoder, other * (double)(about->unit_ns ?: 1), OTHER, host);
	}
}

static void add_value_type(struct encoder *encoder, unsigned field, const struct about *about)
{
	put_number(&encoder->message, VALUE_TYPE_TYPE, string_id(encoder, about->measure));
	put_number(&encoder->message, VALUE_TYPE_UNIT,
		   string_id(encoder, about->unit_ns ? "nanoseconds" : "count"));
	put_message(&encoder->out, field, &encoder->message);
}

static void add_header(struct encoder *encoder, const struct about *about)
{
	add_value_type(encoder, PROFILE_SAMPLE_TYPE, about);
	add_value_type(encoder, PROFILE_PERIOD_TYPE, about);
	put_number(&encoder->out, PROFILE_PERIOD, 1);
	put_number(&encoder->out, PROFILE_TIME_NANOS, about->start_ns);
	put_number(&encoder->out, PROFILE_DURATION_NANOS, about->length_ns);
	/* This keeps readers from looking for binaries to name the locations with. */
	put_number(&encoder->message, MAPPING_ID, THE_MAPPING);
	put_number(&encoder->message, MAPPING_HAS_FUNCTIONS, true);
	put_message(&encoder->out, PROFILE_MAPPING, &encoder->message);
}

static void write_lines(FILE *out, const struct profile *lines, const struct boxes *boxes,
			const struct about *about)
{
	struct encoder encoder = { 0 };
	add_header(&encoder, about);
	add_samples(&encoder, lines, boxes, about);
	for (uint32_t id = 0; id < interner_count(&encoder.strings); id++)
		put_bytes(&encoder.out, PROFILE_STRING_TABLE, interned_data(&encoder.strings, id),
			  interned_size(&encoder.strings, id));
	fwrite(encoder.out.data, 1, encoder.out.size, out);

	buf_deinit(&encoder.out);
	buf_deinit(&encoder.message);
	buf_deinit(&encoder.inner);
	buf_deinit(&encoder.text);
	interner_deinit(&encoder.strings);
	map_deinit(&encoder.by_string);
	vec_deinit(&encoder.by_box);
}

void pprof_write(FILE *out, const struct trace *trace, const struct chains *chains, enum view view,
		 uint64_t most_samples)
{
	CLEANUP(boxes_deinit) struct boxes boxes = { 0 };
	CLEANUP(profile_deinit) struct profile lines = { 0 };
	paint_chains(&lines, &boxes, chains, 0, BOX_SLEEP);
	write_lines(out, &lines, &boxes,
		    &(struct about){ view_infos[view].measure,
				     *trace->host ? trace->host : "unknown", 1,
				     trace->start_realtime_ns, trace->end_ns - trace->start_ns,
				     most_samples });
}

size_t pprof_write_counted(FILE *out, const struct profile *profile, const struct filter *filter,
			   uint64_t most_samples)
{
	CLEANUP(folded_parts_deinit) struct folded_parts parts;
	folded_parts_init(&parts, profile);
	line_index_vec chosen = { 0 };
	for (uint32_t i = 0; i < profile_line_count(profile); i++)
		if (counted_line_passes(profile, profile_line(profile, i), filter))
			vec_push(&chosen, i);
	CLEANUP(boxes_deinit) struct boxes boxes = { 0 };
	CLEANUP(profile_deinit) struct profile lines = { 0 };
	paint_folded(&lines, &boxes, &parts, &chosen, PAINT_PLAIN);
	vec_deinit(&chosen);
	const char *measure =
		view_infos[profile->measure == MEASURE_CPU ? VIEW_CPU : VIEW_OFFCPU].measure;
	write_lines(out, &lines, &boxes,
		    &(struct about){ profile->measure && profile->unit_ns ? measure : "samples",
				     "unknown", profile->unit_ns, .most_samples = most_samples });
	return profile_line_count(&lines);
}
