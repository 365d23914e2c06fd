/*
 * A probe is only put on a jump or a call, which the kernel emulates. Any other instruction would
 * be single-stepped, at ten times the cost. No probe is on a return, since Go aborts when it finds
 * a return address replaced.
 */
#include "runtimes/go/scheduler.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "elf/go_table.h"

enum {
	LONGEST_CODE = 512, /* of a function, as far as it is searched */
	CALL = 0xe8,
	CALL_SIZE = 5,
};

static const struct {
	unsigned first, last; /* minor versions */
	struct go_layout layout;
} layouts[] = {
	{ 18, 22, { 104, 152, 72 } },
	{ 23, 24, { 104, 160, 72 } },
	{ 25, 26, { 96, 152, 64 } },
};

/* A birth is probed where that function calls the last one here; the others, as they begin. */
static const char *const probed[GOROUTINE_STEPS + 1] = {
	[GOROUTINE_RUNS] = "runtime.execute",   [GOROUTINE_PARKS] = "runtime.gopark",
	[GOROUTINE_IS_WOKEN] = "runtime.ready", [GOROUTINE_IS_BORN] = "runtime.newproc.func1",
	[GOROUTINE_ENDS] = "runtime.goexit0",   [GOROUTINE_STEPS] = "runtime.runqput",
};

/* A function begins with one of these comparisons, and then jumps if its stack must grow. */
static const struct {
	const char *start;
	size_t displacement_size;
	const char *end;
} stack_checks[] = {
	{ "\x49\x3b\x66\x10", 0, "" },                 /* cmp rsp, [r14+16] */
	{ "\x4c\x8d\x64\x24", 1, "\x4d\x3b\x66\x10" }, /* lea r12, [rsp-N]; cmp r12, [r14+16] */
	{ "\x4c\x8d\xa4\x24", 4, "\x4d\x3b\x66\x10" },
};

/* This and the next return a place in `code`, or 0 if there is none. */
static size_t find_stack_jump(const uint8_t *code)
{
	for (size_t i = 0; i < ARRAY_SIZE(stack_checks); i++) {
		const char *start = stack_checks[i].start, *end = stack_checks[i].end;
		size_t end_at = strlen(start) + stack_checks[i].displacement_size;
		const uint8_t *jump = code + end_at + strlen(end);
		if (!memcmp(code, start, strlen(start)) &&
		    !memcmp(code + end_at, end, strlen(end)) &&
		    (jump[0] == 0x76 || (jump[0] == 0x0f && jump[1] == 0x86)))
			return jump - code;
	}
	return 0;
}

static size_t find_call(const uint8_t *code, const struct go_function *caller, uint64_t callee)
{
	for (size_t at = 0; at + CALL_SIZE <= LONGEST_CODE && caller->start + at < caller->end;
	     at++) {
		int32_t distance;
		memcpy(&distance, code + at + 1, sizeof(distance));
		if (code[at] == CALL && caller->start + at + CALL_SIZE + distance == callee)
			return at;
	}
	return 0;
}

static bool find_probes(const struct elf_image *image, uint64_t *offsets)
{
	struct go_function functions[ARRAY_SIZE(probed)] = { 0 }, function;
	struct go_table *table = go_table_create(image);
	for (size_t i = 0; table && i < table->function_count; i++)
		for (size_t j = 0; j < ARRAY_SIZE(probed) && go_table_function(table, i, &function);
		     j++)
			if (!functions[j].start && strcmp(function.name, probed[j]) == 0)
				functions[j] = function;
	go_table_destroy(table);

	for (size_t step = 0; step < GOROUTINE_STEPS; step++) {
		uint8_t code[LONGEST_CODE] = { 0 };
		uint64_t start = functions[step].start;
		elf_image_read_at(image, start, code, sizeof(code));
		size_t at = step == GOROUTINE_IS_BORN ? find_call(code, &functions[step],
								  functions[GOROUTINE_STEPS].start)
						      : find_stack_jump(code);
		if (!start || !at || !elf_image_offset_of(image, start + at, &offsets[step]))
			return false;
	}
	return true;
}

static void find_segments(const struct elf_image *image, struct go_scheduler *found)
{
	vec_foreach (segment, &image->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_flags & PF_X && !found->code_start)
			found->code_start = segment->p_vaddr;
		if (segment->p_memsz > segment->p_filesz) {
			found->variables_start = segment->p_vaddr + segment->p_filesz;
			found->variables_end = segment->p_vaddr + segment->p_memsz;
		}
	}
}

struct go_scheduler go_scheduler_find(const struct elf_image *image)
{
	struct go_scheduler found = { 0 };
	if (!go_is_in_image(image))
		return found;
	unsigned minor = go_minor_version(image);
	snprintf(found.version, sizeof(found.version), minor ? "Go 1.%u" : "This Go", minor);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (minor >= layouts[i].first && minor <= layouts[i].last)
			found.layout = layouts[i].layout;
	find_segments(image, &found);
	found.is_known = found.layout.number && image->header.e_machine == EM_X86_64 &&
			 find_probes(image, found.probe_offsets);
	return found;
}
