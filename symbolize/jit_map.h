/*
 * The names in one perf map or jitdump file (the content tells which), which a runtime writes while
 * it runs. Runtimes reuse addresses, so each name has a time: jitdump states it, and a perf map's
 * line came between two readings. The file is untrusted: damage costs only the names in it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define JIT_MAX_FILE_SIZE (UINT64_C(4) << 30)

enum {
	JIT_MAX_SYMBOLS = 1 << 20,
	JIT_MAX_NAMES_SIZE = 64 << 20,
	JIT_MAX_NAME_LENGTH = 1024, /* longer names are cut */
};

struct jit_map;

struct jit_symbol {
	const char *name; /* lives as long as the map */
	uint64_t start;
};

struct jit_map *jit_map_create(void);
void jit_map_destroy(struct jit_map *map);

/*
 * Reads what is new in `fd`, which stays the caller's and may be another file than last time, and
 * returns whether that added names. All but regular files are ignored. `now_ns` is CLOCK_MONOTONIC.
 * Reading an unchanged file costs one fstat, and makes the times of later lines more exact.
 */
bool jit_map_read(struct jit_map *map, int fd, uint64_t now_ns);
/* The same for the last time: a final line counts even without its newline. */
bool jit_map_read_last(struct jit_map *map, int fd, uint64_t now_ns);

/*
 * The code at `address` from `first_ns` to `last_ns`. False if there is none, or if it may have had
 * more than one name in that time. An answer can change with later readings.
 */
bool jit_map_find(const struct jit_map *map, uint64_t address, uint64_t first_ns, uint64_t last_ns,
		  struct jit_symbol *symbol);
