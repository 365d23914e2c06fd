/*
 * Gives strings, files, frames, stacks and objects their ids in the capture, and passes records to
 * the sink. The first time that a thing is asked for, the record that defines it is written.
 *
 * To bound memory in a long recording, a table that grows too large is forgotten. Its ids stay
 * valid, and a thing that recurs is defined again under a new id.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "capture/records.h"

/* What a sink that forgets old records can ask for. Each is cleared when it has been taken up. */
struct sink_wishes {
	atomic_bool census;  /* of holders and open sockets, as at the end of a recording */
	atomic_bool renewal; /* all that later records refer to is to be defined anew */
};

/* What such a sink is told besides records. */
enum sink_news {
	NEWS_THREAD_GONE,
	NEWS_CENSUS_TAKEN, /* this comes just before a CAPTURE_PROGRESS */
	/*
	 * Later records use no earlier string, file, frame, stack or object. Sockets follow a
	 * moment later. Threads, processes and cgroups keep their ids.
	 */
	NEWS_RENEWED,
};

/* Where a recording's records go. CAPTURE_PROGRESS comes a few times a second. */
struct record_sink {
	int (*write)(void *context, const struct capture_record *record, struct error *err);
	void *context;
	/* If this is not NULL, the sink can set it to end the session when it holds too much. */
	const atomic_bool *full;
	/* These are NULL unless the sink forgets. `thread` is only for NEWS_THREAD_GONE. */
	struct sink_wishes *wishes;
	void (*tell)(void *context, enum sink_news news, uint32_t thread);
};

struct catalog;

struct catalog *catalog_create(struct record_sink sink);
void catalog_destroy(struct catalog *catalog);

/* After the sink has failed once, records are dropped. */
void catalog_write(struct catalog *catalog, const struct capture_record *record);
/* Returns that failure, or NULL. Any thread may call this. */
const struct error *catalog_failure(const struct catalog *catalog);

void catalog_tell(struct catalog *catalog, enum sink_news news, uint32_t thread);
/* If the sink wishes for a renewal, forgets every table and returns true. */
bool catalog_renew_if_wished(struct catalog *catalog);

/* Each of these returns the id of its argument. An id inside the argument is ignored. */
uint32_t catalog_string(struct catalog *catalog, const char *text);
uint32_t catalog_file(struct catalog *catalog, const struct capture_file *file);
uint32_t catalog_frame(struct catalog *catalog, struct capture_frame frame, bool *is_new);
uint32_t catalog_stack(struct catalog *catalog, const uint32_t *frames, uint32_t count,
		       bool truncated);
uint32_t catalog_object(struct catalog *catalog, enum capture_object_kind kind, const char *name);

/* Records a name that could not be found later, such as that of generated code. */
void catalog_save_name(struct catalog *catalog, uint32_t frame, const char *name, uint64_t offset);
