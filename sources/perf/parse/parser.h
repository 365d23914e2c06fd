/* Turns a chunk's lines into records. */
#pragma once

#include "sources/perf/parse/chunker.h"
#include "sources/perf/parse/stack_parser.h"

/* What one thread keeps from chunk to chunk. Set stacks.frames.table; the rest starts as zeroes. */
struct parser {
	struct stack_parser stacks;
	struct line_index lines;
};

void parser_deinit(struct parser *parser);

/* Replaces what the batch held. */
void parser_parse(struct parser *parser, const struct chunk *chunk, struct batch *batch);
