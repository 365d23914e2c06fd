/*
 * Parses one line of a stack: "address symbol+0xoffset (module)", perhaps with a source line below.
 */
#pragma once

#include "sources/perf/parse/simd.h"
#include "sources/perf/record.h"

enum {
	FRAME_ADDRESS_END = 17
};

/*
 * Whether the line starts as perf lays it out: a tab, and then an address that is right-aligned in
 * 16 columns.
 */
static inline bool frame_has_usual_layout(struct slice line)
{
	uint64_t spaces = find16(line.start + 1, ' '), digits = find_hex16(line.start + 1);
	return slice_size(line) > FRAME_ADDRESS_END && line.start[0] == '\t' &&
	       line.start[FRAME_ADDRESS_END] == ' ' && (spaces | digits) == 0xffff &&
	       spaces < digits && !(spaces & (spaces + 1));
}

/* Where the address ends, or NULL if the line does not start with one. */
const char *frame_skip_any_address(struct slice line);

/* The same but faster. There must be SIMD_SLACK readable bytes after the line. */
static inline const char *frame_skip_address(struct slice line)
{
	return frame_has_usual_layout(line) ? line.start + FRAME_ADDRESS_END
					    : frame_skip_any_address(line);
}

/* Whether an address that ends at `end` has all 16 digits and starts with "ff". */
static inline bool frame_has_kernel_address(struct slice line, const char *end)
{
	return end - line.start >= 16 && ((end[-16] == 'f') & (end[-15] == 'f'));
}

/* Fills in the symbol, offset and module from what follows the address. */
void frame_parse(struct slice text, struct perf_frame *frame);

/* Takes a frame at the end of a header, and cuts off the fields that perf prints after it. */
struct slice frame_without_trailer(struct slice text);

/* Whether a line below a frame says where that is in the source: "  main.c:12", "  a.out[1f0]". */
bool frame_is_source_line(struct slice line);

/* Whether a word is the size of a page, as perf prints it: "4K", "2M" or "N/A". */
bool frame_is_page_size(struct slice word);

/* Whether a line below a stack holds the record's last fields: registers, branches and the like. */
bool frame_is_trailer_line(struct slice line);
