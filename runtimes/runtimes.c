#include "runtimes/runtimes.h"

#include "base/alloc.h"
#include "base/text.h"
#include "runtimes/go/go.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/php/php.h"
#include "runtimes/python/python.h"
#include "runtimes/ruby/ruby.h"
#include "runtimes/v8/v8.h"

const struct runtime *const all_runtimes[] = {
	&go_runtime,   &hotspot_runtime, &php_runtime, &python_runtime,
	&ruby_runtime, &v8_runtime,      NULL,
};

_Static_assert(ARRAY_SIZE(all_runtimes) - 1 <= RUNTIME_MAX_COUNT, "too many runtimes");

const struct interpreter_runtime *runtimes_interpreter(unsigned kind)
{
	for (const struct runtime *const *each = all_runtimes; *each; each++)
		if ((*each)->interpreter && (*each)->interpreter->kind == kind)
			return (*each)->interpreter;
	return NULL;
}

bool runtimes_may_interpret(const char *path)
{
	const char *name = basename(path);
	for (const struct runtime *const *each = all_runtimes; *each; each++)
		if ((*each)->interpreter && text_starts_with(name, (*each)->interpreter->library))
			return true;
	return !strstr(name, ".so");
}

void runtimes_examine(struct elf_image *image, struct interpreter_file *found)
{
	for (const struct runtime *const *each = all_runtimes; *each; each++) {
		*found = (struct interpreter_file){ .runtime = (*each)->interpreter };
		if (found->runtime && found->runtime->examine(image, found) &&
		    elf_image_offset_of(image, found->evaluator, &found->evaluator_offset))
			return;
	}
	*found = (struct interpreter_file){ 0 };
}
