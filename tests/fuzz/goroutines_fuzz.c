/* The input is the memory of a Go program. Its goroutines are listed. */
#include <stdlib.h>

#include "runtimes/go/goroutine_list.h"
#include "tests/fuzz/fake_memory.h"

enum {
	MOST_LISTED = 1000
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct fake_memory memory;
	fake_memory_fill(&memory, data, size, 0);
	struct go_scheduler scheduler = { .layout = { 96, 152, 64 },
					  .variables_start = FAKE_BASE,
					  .variables_end = FAKE_BASE + 16 * sizeof(uint64_t) };
	/* Half of the inputs start with a list, which few would get as far as finding. */
	struct goroutine_list list = { &scheduler, { fake_memory_read, &memory }, 0, size % 2,
				       FAKE_BASE,  size % 2 * FAKE_WORDS,         0 };
	struct listed_goroutine found;
	for (int i = 0; i < MOST_LISTED && goroutine_list_next(&list, &found); i++)
		if (found.depth > GOROUTINE_DEPTH || (found.depth && found.tid))
			abort();
	return 0;
}
