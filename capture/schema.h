/*
 * The fields of each record type, in the order that a capture holds them. The writer, the reader
 * and `wakechain dump` all walk this table. A field may be appended to a type, and never moved.
 */
#pragma once

#include <stddef.h>

#include "capture/records.h"

enum field_kind {
	/* 32-bit numbers, each kind with its own range. First the ids, by what they refer to. */
	FIELD_STRING,
	FIELD_FILE,
	FIELD_FRAME,
	FIELD_STACK,
	FIELD_NAMED_FRAME,
	FIELD_OBJECT,
	FIELD_THREAD,
	FIELD_NUMBER,
	FIELD_CPU,
	FIELD_FILE_KIND,
	FIELD_OBJECT_KIND,
	FIELD_ROLE,
	FIELD_RANGED_KINDS,

	FIELD_STATE = FIELD_RANGED_KINDS, /* char */
	FIELD_BOOL,
	FIELD_WIDE,    /* uint64_t */
	FIELD_ADDRESS, /* the same, shown in hexadecimal */
	FIELD_TEXT,
	/* Lists, each with a count. Only one record type has each. */
	FIELD_BUILD_ID,
	FIELD_FRAME_LIST,
	FIELD_NAME_LIST,
};

struct field {
	const char *name;
	enum field_kind kind;
	uint32_t offset; /* in struct capture_record */
};

struct schema {
	const char *name;
	const struct field *fields;
	uint32_t count;
	bool defines; /* the first field is an id, which may be the next new one */
	bool timed;
};

enum {
	SCHEMA_TYPES = CAPTURE_END + 1
};

/* By enum capture_type. Entry 0 has no name. */
extern const struct schema capture_schemas[SCHEMA_TYPES];

#define FIELD_OF(type, record, field) (*(type *)((char *)(record) + (field)->offset))
