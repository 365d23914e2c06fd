#include "runtimes/ruby/ruby.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "elf/exports.h"
#include "runtimes/interpreter.h"

static const struct {
	const char *series;
	struct ruby_layout layout;
} versions[] = {
	{ "3.1.", { 64, 64, 120, true, 0, 80 } }, { "3.2.", { 64, 64, 112, false, 40, 8 } },
	{ "3.3.", { 56, 64, 112, false, 0, 0 } }, { "3.4.", { 56, 64, 112, false, 0, 0 } },
	{ "4.0.", { 56, 64, 112, false, 0, 0 } },
};

/* Without the evaluator, as in a stripped 3.3, all of a stack's Ruby frames stand together. */
static bool examine(struct elf_image *image, struct interpreter_file *found)
{
	uint64_t stated = elf_image_mentions_symbol(image, "ruby_version")
				  ? elf_exports_find(image, "ruby_version").st_value
				  : 0;
	if (!stated)
		return false;
	GElf_Sym evaluator = elf_exports_find_even_hidden(image, "rb_vm_exec");
	found->evaluator = evaluator.st_value ?: elf_exports_find(image, "ruby_run_node").st_value;
	found->evaluator_size = evaluator.st_size;
	char version[12] = "";
	elf_image_read_at(image, stated, version, sizeof(version) - 1);
	snprintf(found->version, sizeof(found->version), "Ruby %.*s",
		 (int)strspn(version, "0123456789."), version);
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (strncmp(version, versions[i].series, strlen(versions[i].series)) != 0)
			continue;
		found->description.kind = INTERPRETER_RUBY;
		found->description.ruby = versions[i].layout;
	}
	return found->evaluator;
}

/*
 * The index counts the entries that begin at or before a position. Near the start it has that count
 * in 7 bits each. Further on, a block has the count before it, 9-bit counts for each of its words
 * but the first, and a bit for each position at which an entry begins.
 */
static uint64_t count_entries(const __u64 *index, uint32_t position)
{
	enum {
		DIRECT = 54,
		BLOCK_WORDS = 10
	};
	if (position < DIRECT)
		return index[position / 9] >> position % 9 * 7 & 0x7f;
	position -= DIRECT;
	size_t at = DIRECT / 9 + position / 512 * BLOCK_WORDS, word = position % 512 / 64;
	if (at + BLOCK_WORDS > RUBY_INDEX_SIZE / 8)
		return 0;
	return (uint32_t)index[at] + (word ? index[at + 1] >> (word - 1) * 9 & 0x1ff : 0) +
	       __builtin_popcountll(index[at + 2 + word] << (63 - position % 64));
}

static uint32_t line_at(const struct record_code *code, uint32_t position)
{
	uint64_t count = code->lines_size < RUBY_INDEX_SIZE
				 ? 0
				 : (code->lines_size - RUBY_INDEX_SIZE) / RUBY_LINE_ENTRY_SIZE;
	uint64_t number = count <= 1                     ? count
			  : position == POSITION_UNKNOWN ? 0
							 : count_entries(code->lines, position);
	int32_t line = 0;
	if (number && number <= count)
		memcpy(&line,
		       (const char *)code->lines + RUBY_INDEX_SIZE +
			       (number - 1) * RUBY_LINE_ENTRY_SIZE,
		       sizeof(line));
	return line < 0 ? 0 : line;
}

static const struct interpreter_runtime interpreter = {
	.kind = INTERPRETER_RUBY,
	.name = "ruby",
	.library = "libruby",
	.lock_mark = "[waiting for the GVL]",
	.examine = examine,
	.line_at = line_at,
};

const struct runtime ruby_runtime = { .interpreter = &interpreter };
