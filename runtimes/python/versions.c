#include "runtimes/python/versions.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "elf/exports.h"

struct build {
	struct python_layout layout;
	uint16_t is_free_threaded;
	/*
	 * From 3.13 the interpreter's own struct changes between patch releases, but _PyRuntime
	 * begins with a table of offsets. These are places in that table.
	 */
	struct {
		uint16_t next, states, gil, collector, collects, first_interpreter;
	} told;
};

enum {
	BUILDS = 9,
	FIRST_TO_TELL = 13,
	TOLD_FREE_THREADED = 16,
	RELEASE_CANDIDATE =
		0xc, /* Alphas and betas come below this, and have layouts of their own. */
};

#define AT(field) offsetof(struct build, field)

/* A column for each build, as scripts/runtimes/python-layout prints it. */
/* clang-format off */
static const struct {
	size_t offset;
	uint16_t by_build[BUILDS];
} fields[] = {
	{ AT(layout.minor),                {   9,  10,  11,  12,  13,  13,  14,  14,  15 } },
	{ AT(is_free_threaded),            {   0,   0,   0,   0,   0,   1,   0,   1,   0 } },
	{ AT(layout.first_interpreter),    {  32,  32,  40,  40,   0,   0,   0,   0,   0 } },
	{ AT(layout.gil),                  { 352, 352, 360,   0,   0,   0,   0,   0,   0 } },
	{ AT(layout.gil_holder),           {   8,   8,   8,   8,   8,  16,   8,  16,   8 } },
	{ AT(layout.interpreter_next),     {   0,   0,   0,   0,   0,   0,   0,   0,   0 } },
	{ AT(layout.interpreter_states),   {   8,   8,  16,  72,   0,   0,   0,   0,   0 } },
	{ AT(layout.interpreter_gil),      {   0,   0,   0, 384,   0,   0,   0,   0,   0 } },
	{ AT(layout.interpreter_collects), { 816, 816, 848, 312,   0,   0,   0,   0,   0 } },
	{ AT(layout.state_next),           {   8,   8,   8,   8,   8,   8,   8,   8,   8 } },
	{ AT(layout.state_interpreter),    {  16,  16,  16,  16,  16,  16,  16,  16,  16 } },
	{ AT(layout.state_pthread),        { 176, 176, 152, 136, 152, 152, 152, 152, 176 } },
	{ AT(layout.state_tid),            {   0,   0, 160, 144, 160, 160, 160, 160, 184 } },
	{ AT(layout.state_frame),          {  24,  24,  56,  56,  72,  72,  72,  72,  72 } },
	{ AT(layout.cframe_frame),         {   0,   0,   8,   0,   0,   0,   0,   0,   0 } },
	{ AT(layout.frame_code),           {  32,  32,  32,   0,   0,   0,   0,   0,   0 } },
	{ AT(layout.frame_caller),         {  24,  24,  48,   8,   8,   8,   8,   8,   8 } },
	{ AT(layout.frame_position),       { 104,  96,  56,  56,  56,  56,  56,  56,  56 } },
	{ AT(layout.frame_role),           {   0,   0,  68,  70,  70,  70,  74,  78,  74 } },
	{ AT(layout.object_type),          {   8,   8,   8,   8,   8,  24,   8,  24,   8 } },
	{ AT(layout.code_name),            { 112, 112, 128, 128, 128, 144, 128, 144, 128 } },
	{ AT(layout.code_file),            { 104, 104, 112, 112, 112, 128, 112, 128, 112 } },
	{ AT(layout.code_lines),           { 120, 120, 136, 136, 136, 152, 136, 152, 136 } },
	{ AT(layout.code_first_line),      {  40,  40,  72,  68,  68,  84,  68,  84,  68 } },
	{ AT(layout.code_flags),           {  36,  36,  48,  48,  48,  64,  48,  64,  48 } },
	{ AT(layout.code_serial),          {   0,   0,   0,  92,  92, 108,  92, 108,  92 } },
	{ AT(layout.code_body),            {   0,   0, 168, 176, 184, 200, 192, 208, 192 } },
	{ AT(layout.code_instructions),    {   0,   0, 184, 192, 200, 216, 208, 232, 208 } },
	{ AT(layout.text_length),          {  16,  16,  16,  16,  16,  32,  16,  32,  16 } },
	{ AT(layout.text_state),           {  32,  32,  32,  32,  32,  48,  32,  48,  32 } },
	{ AT(layout.bytes_size),           {  16,  16,  16,  16,  16,  32,  16,  32,  16 } },
	{ AT(layout.bytes_data),           {  32,  32,  32,  32,  32,  48,  32,  48,  32 } },
	{ AT(layout.text_ascii),           {  48,  48,  48,  40,  40,  56,  40,  56,  40 } },
	{ AT(layout.text_wide),            {  72,  72,  72,  56,  56,  72,  56,  72,  56 } },
	{ AT(layout.text_kind_bit),        {   2,   2,   2,   2,   2,   2,   2,   8,   2 } },
	{ AT(told.next),                   {   0,   0,   0,   0,  64,  64,  64,  64,  64 } },
	{ AT(told.states),                 {   0,   0,   0,   0,  72,  72,  72,  72,  72 } },
	{ AT(told.gil),                    {   0,   0,   0,   0, 112, 112, 120, 120, 120 } },
	{ AT(told.collector),              {   0,   0,   0,   0,  80,  80,  88,  88,  88 } },
	{ AT(told.collects),               {   0,   0,   0,   0, 576, 576, 656, 656, 760 } },
	{ AT(told.first_interpreter),      {   0,   0,   0,   0,  40,  40,  40,  40,  40 } },
	{ AT(layout.frame_copy),           {   0,   0,   0,   0,   0,   0,   0,  72,   0 } },
	{ AT(layout.code_copies),          {   0,   0,   0,   0,   0,   0,   0, 224,   0 } },
};
/* clang-format on */

/* A struct is read up to the last word that is needed, since the page after it may be absent. */
static uint16_t size_to(uint16_t last_field)
{
	return last_field / 8 * 8 + 8;
}

static void set_sizes(struct python_layout *layout)
{
	layout->state_size = size_to(layout->state_pthread);
	layout->frame_size = size_to(MAX(layout->frame_position, layout->frame_role));
	layout->code_size =
		size_to(MAX(layout->code_lines, MAX(layout->code_body, layout->code_copies)));
}

static bool find_build(unsigned minor, bool is_free_threaded, struct build *build)
{
	for (size_t column = 0; column < BUILDS; column++) {
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			memcpy((char *)build + fields[i].offset, &fields[i].by_build[column],
			       sizeof(uint16_t));
		set_sizes(&build->layout);
		if (build->layout.minor == minor && build->is_free_threaded == is_free_threaded)
			return true;
	}
	return false;
}

bool python_layout_of(unsigned minor, bool is_free_threaded, struct python_layout *layout)
{
	struct build build = { 0 };
	bool is_known = find_build(minor, is_free_threaded, &build);
	*layout = build.layout;
	return is_known;
}

static uint64_t read_word(const struct elf_image *image, uint64_t address, size_t size)
{
	uint64_t word = 0;
	elf_image_read_at(image, address, &word, size);
	return word;
}

static void take_told_offsets(const struct elf_image *image, uint64_t table, struct build *build)
{
	struct python_layout *layout = &build->layout;
	layout->first_interpreter = read_word(image, table + build->told.first_interpreter, 2);
	layout->interpreter_next = read_word(image, table + build->told.next, 2);
	layout->interpreter_states = read_word(image, table + build->told.states, 2);
	layout->interpreter_gil = read_word(image, table + build->told.gil, 2);
	layout->interpreter_collects = read_word(image, table + build->told.collector, 2) +
				       read_word(image, table + build->told.collects, 2);
}

/* As PY_VERSION_HEX. Before 3.11 nothing exported has it, but each version added functions. */
static uint32_t find_version(struct elf_image *image)
{
	uint64_t stated = elf_exports_find(image, "Py_Version").st_value;
	if (stated)
		return read_word(image, stated, sizeof(uint32_t));
	if (elf_exports_find(image, "Py_NewRef").st_value)
		return 0x030a00f0;
	return elf_exports_find(image, "PyCMethod_New").st_value ? 0x030900f0 : 0;
}

bool python_examine(struct elf_image *image, struct interpreter_file *found)
{
	if (!elf_image_mentions_symbol(image, "PyEval_EvalFrameEx"))
		return false;
	GElf_Sym evaluator = elf_exports_find(image, "_PyEval_EvalFrameDefault");
	if (!evaluator.st_value)
		evaluator = elf_exports_find(image, "PyEval_EvalFrameEx");
	found->evaluator = evaluator.st_value;
	found->evaluator_size = evaluator.st_size;
	struct python_interpreter *python = &found->description.python;
	python->runtime = elf_exports_find(image, "_PyRuntime").st_value;
	python->code_type = elf_exports_find(image, "PyCode_Type").st_value;

	uint32_t version = find_version(image), major = version >> 24, minor = version >> 16 & 0xff;
	bool is_early = (version >> 4 & 0xf) < RELEASE_CANDIDATE;
	bool is_free_threaded =
		minor >= FIRST_TO_TELL && read_word(image, python->runtime + TOLD_FREE_THREADED, 1);
	if (version)
		snprintf(found->version, sizeof(found->version), "CPython %u.%u%s%s", major, minor,
			 is_free_threaded ? "t" : "", is_early ? " pre-release" : "");
	else
		snprintf(found->version, sizeof(found->version), "CPython before 3.9");

	struct build build = { 0 };
	if (major == 3 && !is_early && python->runtime && gelf_getclass(image->elf) == ELFCLASS64 &&
	    find_build(minor, is_free_threaded, &build)) {
		if (minor >= FIRST_TO_TELL)
			take_told_offsets(image, python->runtime, &build);
		python->layout = build.layout;
		found->description.kind = INTERPRETER_PYTHON;
	}
	return found->evaluator;
}
