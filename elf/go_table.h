/*
 * The table of functions (the "pclntab") that Go's runtime needs for its own tracebacks, and that
 * every file with Go code therefore keeps, however it is stripped. This reads the format of Go 1.18
 * and later for 64-bit little-endian machines. Addresses are the file's own.
 */
#pragma once

#include "base/cursor.h"
#include "elf/image.h"

struct go_table {
	uint8_t *bytes; /* a copy of the whole table, into which the cursors point */
	size_t size;
	struct cursor names, pc_values, functions;
	size_t function_count;
	uint64_t text; /* the address from which the table counts its offsets into code */
	uint8_t instruction_alignment;
	uint8_t flags_offset; /* in a function's record */
};

struct go_function {
	const char *name; /* lasts as long as the table; "" if it is damaged */
	uint64_t start, end;
	bool switches_stack;  /* it writes to sp in a way that its frame sizes do not describe */
	uint32_t frame_sizes; /* where they are in `pc_values`; 0 if it has none */
};

/* Whether Go's toolchain built any of the file's code. This holds for older releases of Go too. */
bool go_is_in_image(const struct elf_image *image);

/* Returns 22 for a file that Go 1.22 built. It is 0 before 1.18, or if the file does not say. */
unsigned go_minor_version(const struct elf_image *image);

/* Returns NULL if the file has no table that we can read. The image is not kept. */
struct go_table *go_table_create(const struct elf_image *image);
void go_table_destroy(struct go_table *table);

/* Functions are numbered from 0 in order of address. False if that one's record is damaged. */
bool go_table_function(const struct go_table *table, size_t index, struct go_function *function);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/*
 * How far sp has moved down between the function's entry and `address`. False for a function with
 * no such record, as is C code that Go's own linker placed.
 */
bool go_table_frame_size(const struct go_table *table, const struct go_function *function,
			 uint64_t address, int32_t *size);
