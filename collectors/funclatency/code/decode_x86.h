/*
 * Decodes x86 instructions with Zydis. A build for another machine needs no Zydis and decodes none.
 */
#pragma once

#include <stddef.h>

#include "collectors/funclatency/code/instruction.h"

struct x86_mode {
	bool is_32_bit;
	bool fixed_addresses; /* the file cannot be moved, so a plain number may be an address */
};

/* The caller has set out->address, and zeroed the rest. False if the bytes are no instruction. */
bool decode_x86(struct x86_mode mode, const uint8_t *bytes, size_t size,
		struct machine_instruction *out);
