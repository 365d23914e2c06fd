#include "runtimes/php/php.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "elf/exports.h"
#include "runtimes/interpreter.h"

#define VERSION_PREFIX "X-Powered-By: PHP/"

/* As scripts/runtimes/php-layout prints them. The first offset is in executor_globals. */
static const struct {
	unsigned major, minor;
	struct php_interpreter offsets;
} versions[] = {
	{ 7, 4, { 488, 136 } }, { 8, 0, { 488, 144 } }, { 8, 1, { 488, 144 } },
	{ 8, 2, { 488, 152 } }, { 8, 3, { 488, 144 } }, { 8, 4, { 488, 168 } },
	{ 8, 5, { 512, 168 } },
};

static bool examine(struct elf_image *image, struct interpreter_file *found)
{
	if (!elf_image_mentions_symbol(image, "zend_execute_ex"))
		return false;
	GElf_Sym evaluator = elf_exports_find(image, "execute_ex");
	found->evaluator = evaluator.st_value;
	found->evaluator_size = evaluator.st_size;
	uint64_t globals = elf_exports_find(image, "executor_globals").st_value;

	struct cursor texts = elf_image_contents(image, ".rodata");
	const char *at = texts.at ? memmem(texts.at, cursor_left(&texts), VERSION_PREFIX,
					   strlen(VERSION_PREFIX))
				  : NULL;
	char digits[8] = "", *rest;
	if (at && at + strlen(VERSION_PREFIX) + sizeof(digits) <= (const char *)texts.end)
		memcpy(digits, at + strlen(VERSION_PREFIX), sizeof(digits) - 1);
	unsigned major = strtoul(digits, &rest, 10),
		 minor = strtoul(rest + (*rest == '.'), NULL, 10);
	snprintf(found->version, sizeof(found->version), "PHP %u.%u%s", major, minor,
		 globals ? "" : " (thread-safe)");
	for (size_t i = 0; i < ARRAY_SIZE(versions) && globals; i++) {
		if (versions[i].major != major || versions[i].minor != minor)
			continue;
		found->description.kind = INTERPRETER_PHP;
		found->description.php = versions[i].offsets;
		found->description.php.innermost_frame += globals;
	}
	return found->evaluator;
}

static uint32_t line_at(const struct record_code *code, uint32_t position)
{
	(void)code;
	return position;
}

static const struct interpreter_runtime interpreter = {
	.kind = INTERPRETER_PHP,
	.name = "php",
	.library = "libphp",
	.owner_separator = "::",
	.examine = examine,
	.line_at = line_at,
};

const struct runtime php_runtime = { .interpreter = &interpreter };
