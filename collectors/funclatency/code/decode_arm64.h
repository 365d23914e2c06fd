/*
 * Decodes arm64 instructions. Each is one aligned word, so there is no length to get wrong, and all
 * that change the flow lie in one group of encodings. Any other word, even of an extension that is
 * newer than this code, goes on to the next.
 */
#pragma once

#include <stddef.h>

#include "collectors/funclatency/code/instruction.h"

/*
 * An address takes two instructions. While they are decoded in order, this holds what `adrp` has
 * put in each register, or 0.
 */
struct arm64_pages {
	uint64_t by_register[INSTRUCTION_REGISTERS];
	uint64_t next_address;
};

/* The caller has set out->address, and zeroed the rest. False if the bytes are no instruction. */
bool decode_arm64(struct arm64_pages *pages, const uint8_t *bytes, size_t size,
		  struct machine_instruction *out);
