#include <stdlib.h>

#include "report/picture/folded_picture.h"
#include "sources/folded/source.h"

static void draw(const struct profile *profile, bool svg, bool brief)
{
	const struct filter filter = { 0 };
	const struct picture_options options = { .svg = svg,
						 .chain = { .brief = brief, .filter = &filter },
						 .unit_ns = brief ? 1000 : 0 };
	struct picture picture = { 0 };
	folded_picture_draw(&picture, profile, "fuzz", &options);
	picture_deinit(&picture);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err;
	struct input *input = input_open_memory(data, size, "fuzz", &err);
	if (!input)
		return 0;
	struct profile profile = { 0 };
	char *note = NULL;
	if (folded_source.recognize(input, &err) >= 0 &&
	    !folded_source.read_stacks(input, NULL, &profile, &note, &err)) {
		free(note);
		draw(&profile, size & 1, size & 2);
	}
	profile_deinit(&profile);
	input_close(input);
	return 0;
}
