/* Lists the FDEs of a CFI section, each of which describes one range of code. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"

struct fde {
	uint64_t start, size;
	bool has_landing_pads;    /* it points to a table for exceptions (an LSDA) */
	struct cursor size_field; /* where `size` is stored */
};

/* Set the first four fields, and leave the rest zero. */
struct fde_reader {
	const unsigned char *ident; /* of the ELF header */
	struct cursor bytes;
	uint64_t address; /* of the section */
	bool is_eh_frame; /* and not .debug_frame */

	uint64_t offset;
	struct map encodings; /* by the offset of the CIE */
};

/* Passes over damaged and empty FDEs. */
bool fde_reader_next(struct fde_reader *reader, struct fde *fde);
void fde_reader_deinit(struct fde_reader *reader);
