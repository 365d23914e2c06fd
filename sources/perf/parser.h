/* Turns a chunk's lines into records. */
#pragma once

#include "sources/perf/chunks.h"
#include "sources/perf/frame_cache.h"
#include "sources/perf/stack_cache.h"

/* A chunk's records, which point into it. Lines count from 0 at the chunk's start. */
struct batch {
	VEC(struct perf_record) records;
	VEC(uint32_t) frames;
	size_t line_count;
	size_t unread_count, first_unread_line;
	struct slice first_unread;
	struct slice host;   /* as --header has it, or empty */
	const char *refusal; /* the limit that the chunk broke, or NULL */
	size_t refused_line;
};

/* What one thread keeps from chunk to chunk. All zeroes but for frames.table is a new one. */
struct parser {
	struct frame_cache frames;
	struct stack_cache stacks;
	VEC(uint32_t) line_starts;
};

void parser_deinit(struct parser *parser);
void batch_deinit(struct batch *batch);

/* Replaces what the batch held. */
void parser_parse(struct parser *parser, const struct chunk *chunk, struct batch *batch);
