/* A process's memory, made from a fuzzer's input so that most of its words point into it. */
#pragma once

#include <string.h>

#include "runtimes/virtual_machine.h"

enum {
	FAKE_BASE = 0x10000,
	FAKE_WORDS = 256,
	FAKE_FIRST_NUMBER = 200, /* Bytes below this stand for pointers. */
};

struct fake_memory {
	uint64_t words[FAKE_WORDS + 4096];
};

static inline bool fake_memory_read(void *context, void *to, size_t size, uint64_t address)
{
	const struct fake_memory *memory = context;
	if (size > sizeof(memory->words) || address - FAKE_BASE > sizeof(memory->words) - size)
		return false;
	if (size)
		memcpy(to, (const char *)memory->words + (address - FAKE_BASE), size);
	return true;
}

/* Each word takes a byte, or two if it is a number. `tag` is added to the pointers. */
static inline void fake_memory_fill(struct fake_memory *memory, const uint8_t *data, size_t size,
				    unsigned tag)
{
	for (size_t i = 0, at = 0; i < FAKE_WORDS; i++) {
		uint8_t kind = at < size ? data[at++] : 0;
		uint64_t number = kind >= FAKE_FIRST_NUMBER && at < size ? data[at++] : 0;
		memory->words[i] = kind < FAKE_FIRST_NUMBER
					   ? FAKE_BASE + 8U * kind + tag
					   : (kind & 32 ? number << 32 : number << kind % 32);
	}
}
