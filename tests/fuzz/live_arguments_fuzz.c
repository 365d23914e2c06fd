/* What the live tools parse: lists of ids, and a function pattern with a name on the next line. */
#include <stdint.h>
#include <string.h>

#include "base/alloc.h"
#include "collectors/common/target.h"
#include "collectors/funclatency/pattern.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	char *name = text;
	strsep(&name, "\n");

	CLEANUP(target_options_deinit) struct target_options options = { 0 };
	target_parse_ids(text, &options.pids);
	vec_foreach (pid, &options.pids)
		if (*pid <= 0)
			abort();

	CLEANUP(pattern_deinit) struct pattern pattern;
	struct error err;
	if (pattern_parse(&pattern, text, false, &err))
		return 0;
	if (!pattern_matches(&pattern, pattern.name))
		abort();
	pattern_matches(&pattern, name ? name : "");
	return 0;
}
