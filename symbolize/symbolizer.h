/*
 * Names the frames of a capture, or of a recording in progress. Feed it the records and ask about
 * any frame defined so far. A file is opened when one of its frames is first asked about, and each
 * frame is looked up once. Nothing fails: what cannot be named gets a placeholder.
 */
#pragma once

#include "capture/records.h"
#include "symbolize/elf_file.h"

struct symbolizer;

/* All zeroes gives the defaults. The strings are borrowed until the symbolizer is destroyed. */
struct symbolizer_options {
	struct search_paths search;
	bool no_inline;   /* one name a frame; without the next two, no DWARF is read */
	bool lines;       /* gives names a `source` */
	bool keeps_lines; /* gives them a `line` if they get no `source` */
};

struct named_frame {
	struct capture_names names; /* the array is valid until the next call; strings for good */
	uint64_t address;           /* as in the frame's record */
	uint64_t offset;            /* of the address in its symbol; 0 if unnamed */
	uint32_t file;
	const char *path; /* of the file, or "" */
};

struct symbolizer *symbolizer_create(const struct symbolizer_options *options);
void symbolizer_destroy(struct symbolizer *symbolizer);

/*
 * Copies what it needs from INFO, FILE, FRAME, SAVED_NAME and NAMES records, and the time from the
 * others. An earlier symbolizer's NAMES stand in for those that can no longer be found.
 */
void symbolizer_add(struct symbolizer *symbolizer, const struct capture_record *record);

void symbolizer_name(struct symbolizer *symbolizer, uint32_t id, struct named_frame *named);

/* A file, whose id is not 0, and why it lacks names if a frame that was asked about had none. */
const struct capture_file *symbolizer_file(const struct symbolizer *symbolizer, uint32_t file,
					   enum file_trouble *trouble);

/* Closes all files, to bound memory in a long run. Answers are kept, and files reopen at need. */
void symbolizer_trim(struct symbolizer *symbolizer);
