/* The stubs through which a program calls into libraries. They have no symbols of their own. */
#pragma once

#include "elf/image.h"

struct plt_stub {
	uint64_t address, size;
	const char *callee; /* NULL for an ifunc, whose resolver is at `resolver` */
	uint64_t resolver;
};

/* Decodes the x86-64 or arm64 stub that holds `address`. */
bool plt_find(const struct elf_image *image, uint64_t address, struct plt_stub *stub);
