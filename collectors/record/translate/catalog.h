/*
 * Gives strings, files, frames, stacks and objects their ids, and passes records to the sink.
 *
 * Each thing is defined once. To bound memory in a long recording, a table that grows too large is
 * forgotten; ids stay valid, and what recurs is then defined again under a new one.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "capture/records.h"

/* Where a recording's records go. CAPTURE_PROGRESS comes a few times a second. */
struct record_sink {
	int (*write)(void *context, const struct capture_record *record, struct error *err);
	void *context;
	const atomic_bool *full; /* optional: set to end the session, for want of memory */
};

struct catalog;

struct catalog *catalog_create(struct record_sink sink);
void catalog_destroy(struct catalog *catalog);

/* After the sink has failed once, records are dropped. */
void catalog_write(struct catalog *catalog, const struct capture_record *record);
/* That failure, or NULL. Any thread may ask. */
const struct error *catalog_failure(const struct catalog *catalog);

/* These ignore the id in their argument. */
uint32_t catalog_string(struct catalog *catalog, const char *text);
uint32_t catalog_file(struct catalog *catalog, const struct capture_file *file);
uint32_t catalog_frame(struct catalog *catalog, struct capture_frame frame, bool *is_new);
uint32_t catalog_stack(struct catalog *catalog, const uint32_t *frames, uint32_t count,
		       bool truncated);
uint32_t catalog_object(struct catalog *catalog, enum capture_object_kind kind, const char *name);

void catalog_save_name(struct catalog *catalog, uint32_t frame, const char *name, uint64_t offset);
