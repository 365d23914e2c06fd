/* A perf map or jitdump gives the same names whether it is read whole or while it grows. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbolize/jit_map.h"

static struct jit_map *read_in_steps(const uint8_t *data, size_t size, size_t step)
{
	struct jit_map *map = jit_map_create();
	int fd = memfd_create("map", MFD_CLOEXEC);
	for (size_t done = 0; done < size; done += step) {
		if (write(fd, data + done, size - done < step ? size - done : step) < 0)
			abort();
		jit_map_read(map, fd, 1 + done);
	}
	jit_map_read_last(map, fd, 1 + size);
	close(fd);
	return map;
}

static const char *last_name(const struct jit_map *map, uint64_t address)
{
	struct jit_symbol symbol;
	if (!jit_map_find(map, address, UINT64_MAX, UINT64_MAX, &symbol))
		return "";
	if (symbol.start > address || strlen(symbol.name) > JIT_MAX_NAME_LENGTH)
		abort();
	return symbol.name;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jit_map *whole = read_in_steps(data, size, size);
	struct jit_map *grown = read_in_steps(data, size, size / 5 + 1);
	for (uint64_t address = 0; address < 0x4000; address += 0x400)
		if (strcmp(last_name(whole, address), last_name(grown, address)) != 0)
			abort();
	jit_map_destroy(whole);
	jit_map_destroy(grown);
	return 0;
}
