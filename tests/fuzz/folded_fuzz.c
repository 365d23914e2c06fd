#include <stdlib.h>

#include "report/folded.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err;
	struct input *input = input_open_memory(data, size, "fuzz", &err);
	if (!input)
		return 0;
	struct profile profile = { 0 };
	struct folded_notes notes;
	if (folded_detect(input, &err) >= 0 && !folded_read(input, &profile, &notes, &err))
		free(folded_notes_text(&notes, "fuzz"));
	profile_deinit(&profile);
	input_close(input);
	return 0;
}
