/* Whatever the text, a symbol that is found holds the address. */
#include <stdlib.h>

#include "symbolize/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kallsyms *kallsyms = kallsyms_parse((const char *)data, size);
	struct kernel_symbol listed, found;
	for (size_t position = 0; kallsyms_next(kallsyms, &position, &listed);) {
		uint64_t address = listed.end - 1;
		if (!listed.name[0] || (kallsyms_find(kallsyms, address, &found) &&
					(address < found.start || address >= found.end)))
			abort();
	}
	kallsyms_destroy(kallsyms);
	return 0;
}
