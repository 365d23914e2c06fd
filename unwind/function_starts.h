/*
 * Finds where functions start in a file that has no unwind tables: at its global symbols, and at
 * whatever its code calls or takes the address of.
 */
#pragma once

#include "elf/image.h"

/* All zeroes is one that has not looked at the file yet. */
struct function_starts {
	bool collected;
	VEC(uint64_t) addresses; /* sorted */
};

/* Gives the last start at or before `address`, and the one after it or UINT64_MAX. */
bool function_starts_find(struct function_starts *starts, struct elf_image *image, uint64_t address,
			  uint64_t *start, uint64_t *next);
void function_starts_deinit(struct function_starts *starts);
