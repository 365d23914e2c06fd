#include "symbolize/symbolizer.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/library_code.h"
#include "base/names.h"
#include "base/slice.h"
#include "base/text.h"
#include "elf/mappings.h"
#include "symbolize/demangle.h"
#include "symbolize/late_perf_map.h"

struct file {
	struct capture_file recorded;
	bool tried;
	struct elf_file *elf;
	struct jit_map *late_map;
	enum file_trouble trouble;
};

/* A run of the symbolizer's `names`; empty if there is no answer. */
struct answer {
	uint32_t first, count;
};

struct frame {
	struct capture_frame recorded;
	const char *saved_name;   /* NULL if there never was one, "" if it was withdrawn */
	const char *saved_source; /* NULL unless it is of interpreted code */
	uint32_t saved_line;
	uint64_t offset;
	struct answer answer, earlier;
	bool unnamed;
};

struct symbolizer {
	struct symbolizer_options options;
	struct recording_facts recording;
	VEC(struct file) files; /* both by id */
	VEC(struct frame) frames;
	VEC(struct capture_name) names;
	size_t open_count;
	struct interner strings;
	struct buf scratch;
};

struct symbolizer *symbolizer_create(const struct symbolizer_options *options)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));
	symbolizer->options = *options;
	return symbolizer;
}

void symbolizer_trim(struct symbolizer *symbolizer)
{
	vec_foreach (file, &symbolizer->files) {
		elf_file_destroy(file->elf);
		jit_map_destroy(file->late_map);
		*file = (struct file){ .recorded = file->recorded, .trouble = file->trouble };
	}
	symbolizer->open_count = 0;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	symbolizer_trim(symbolizer);
	vec_deinit(&symbolizer->files);
	vec_deinit(&symbolizer->frames);
	vec_deinit(&symbolizer->names);
	interner_deinit(&symbolizer->strings);
	buf_deinit(&symbolizer->scratch);
	free(symbolizer);
}

static const char *keep(struct symbolizer *symbolizer, const char *text, size_t length)
{
	return interned_string(&symbolizer->strings, intern(&symbolizer->strings, text, length));
}

static const char *keep_string(struct symbolizer *symbolizer, const char *text)
{
	return keep(symbolizer, text, strlen(text));
}

/* Leaves the scratch buffer empty. */
static const char *keep_scratch(struct symbolizer *symbolizer)
{
	const char *text = keep_string(symbolizer, buf_string(&symbolizer->scratch));
	symbolizer->scratch.size = 0;
	return text;
}

/* `name.line` is the line, wherever the options want it. Its strings must have been kept. */
static void add_name(struct symbolizer *symbolizer, struct answer *answer, struct capture_name name)
{
	const char *line = name.line ?: "";
	name.source = symbolizer->options.lines ? line : "";
	name.line = symbolizer->options.keeps_lines && !symbolizer->options.lines ? line : "";
	if (!answer->count++)
		answer->first = symbolizer->names.count;
	vec_push(&symbolizer->names, name);
}

static void add_file(struct symbolizer *symbolizer, const struct capture_file *recorded)
{
	struct slice path = slice_of(recorded->path);
	slice_take_last(&path, MAPPING_DELETED_SUFFIX);
	struct file *file = vec_slot(&symbolizer->files, recorded->id);
	file->recorded = *recorded;
	file->recorded.runtime = keep_string(symbolizer, recorded->runtime ?: "");
	file->recorded.path = keep(symbolizer, path.start, slice_size(path));
}

static void add_saved_name(struct symbolizer *symbolizer, const struct capture_saved_name *saved)
{
	struct frame *frame = vec_slot(&symbolizer->frames, saved->frame);
	frame->saved_name = keep_string(symbolizer, saved->name);
	frame->saved_source =
		saved->source && *saved->source ? keep_string(symbolizer, saved->source) : NULL;
	frame->saved_line = saved->line;
	frame->offset = saved->offset;
	frame->answer.count = 0;
}

static void add_earlier_names(struct symbolizer *symbolizer, const struct capture_names *names)
{
	struct answer answer = { 0 };
	uint32_t first = symbolizer->options.no_inline ? names->count - 1 : 0;
	for (uint32_t i = first; i < names->count && !names->unnamed; i++) {
		struct capture_name name = names->names[i];
		name.function = keep_string(symbolizer, name.function);
		name.line = keep_string(symbolizer, *name.source ? name.source : name.line ?: "");
		add_name(symbolizer, &answer, name);
	}
	vec_slot(&symbolizer->frames, names->frame)->earlier = answer;
}

void symbolizer_add(struct symbolizer *symbolizer, const struct capture_record *record)
{
	struct recording_facts *recording = &symbolizer->recording;
	switch (record->type) {
	case CAPTURE_INFO:
		snprintf(recording->host, sizeof(recording->host), "%s", record->info.host);
		recording->start_ns = recording->last_ns = record->info.start_ns;
		recording->start_realtime_ns = record->info.start_realtime_ns;
		break;
	case CAPTURE_FILE:
		add_file(symbolizer, &record->file);
		break;
	case CAPTURE_FRAME:
		vec_slot(&symbolizer->frames, record->frame.id)->recorded = record->frame;
		break;
	case CAPTURE_SAVED_NAME:
		add_saved_name(symbolizer, &record->saved_name);
		break;
	case CAPTURE_NAMES:
		add_earlier_names(symbolizer, &record->names);
		break;
	default:
		if (record->time_ns > recording->last_ns)
			recording->last_ns = record->time_ns;
	}
}

static void open_file(struct symbolizer *symbolizer, struct file *file)
{
	if (file->tried)
		return;
	if (symbolizer->open_count >= elf_file_open_limit())
		symbolizer_trim(symbolizer);
	const struct search_paths *search = &symbolizer->options.search;
	if (file->recorded.kind == CAPTURE_FILE_JIT)
		file->late_map = late_perf_map_read(&file->recorded, &symbolizer->recording,
						    search->sysroot);
	else
		file->elf = elf_file_open_recorded(&file->recorded, search, &file->trouble);
	file->tried = true;
	symbolizer->open_count += file->elf || file->late_map;
}

/* Node and Python put paths and patterns in their names, and no argument lists. */
static bool may_have_arguments(const char *name)
{
	return !strstr(name, " /") && !strstr(name, ":/") && !text_starts_with(name, "RegExp");
}

static void name_by_text(struct symbolizer *symbolizer, struct frame *frame, const char *name)
{
	if (demangle_applies(name))
		demangle_short(&symbolizer->scratch, name);
	else if (!may_have_arguments(name))
		buf_add_string(&symbolizer->scratch, name);
	else
		buf_add(&symbolizer->scratch, name,
			name_without_arguments(name, strlen(name)) ?: strlen(name));
	add_name(symbolizer, &frame->answer,
		 (struct capture_name){ .function = keep_scratch(symbolizer) });
}

/* A frame with no source is a mark, and is not the user's own. */
static void name_interpreted(struct symbolizer *symbolizer, struct frame *frame)
{
	const char *source = frame->saved_source;
	if (source && frame->saved_line)
		buf_printf(&symbolizer->scratch, "%s:%u", basename(source), frame->saved_line);
	add_name(symbolizer, &frame->answer,
		 (struct capture_name){ .function = frame->saved_name,
					.line = keep_scratch(symbolizer),
					.in_library = !source || library_code_has_source(source) });
}

static void name_by_late_map(struct symbolizer *symbolizer, struct frame *frame,
			     const struct jit_map *map)
{
	struct jit_symbol symbol;
	if (!jit_map_find(map, frame->recorded.address, 0, UINT64_MAX, &symbol))
		return;
	frame->offset = frame->recorded.address - symbol.start;
	name_by_text(symbolizer, frame, symbol.name);
}

static void name_by_elf(struct symbolizer *symbolizer, struct frame *frame, const struct file *file)
{
	uint64_t address = frame->recorded.address;
	if (file->recorded.kind == CAPTURE_FILE_UNREAD &&
	    !elf_file_address_of(file->elf, address, &address))
		return;
	unsigned details =
		(symbolizer->options.no_inline ? 0 : ELF_INLINED) |
		(symbolizer->options.lines || symbolizer->options.keeps_lines ? ELF_LINES : 0);
	struct elf_place place;
	if (!elf_file_describe(file->elf, address, frame->recorded.function, details, &place))
		return;
	frame->offset = place.offset;
	for (const struct elf_scope *scope = place.scopes; scope < place.scopes + place.count;
	     scope++) {
		demangle_short(&symbolizer->scratch, scope->function);
		struct capture_name name = { .function = keep_scratch(symbolizer),
					     .in_library = scope->source &&
							   library_code_has_source(scope->source) };
		if (scope->source && scope->line)
			buf_printf(&symbolizer->scratch, "%s:%u", basename(scope->source),
				   scope->line);
		name.line = keep_scratch(symbolizer);
		add_name(symbolizer, &frame->answer, name);
	}
}

/* Kernel and JIT addresses mean nothing later, and the kernel's are secret: they are left out. */
static const char *placeholder(struct symbolizer *symbolizer, const struct capture_frame *frame,
			       const struct file *file)
{
	if (!file)
		return "[unknown]";
	if (file->recorded.kind == CAPTURE_FILE_KERNEL)
		return "[kernel]";
	if (file->recorded.kind == CAPTURE_FILE_JIT)
		return *file->recorded.runtime ? "[unknown]" : "[jit]";
	buf_printf(&symbolizer->scratch, "[%s+0x%" PRIx64 "]",
		   file->recorded.kind == CAPTURE_FILE_VDSO ? "vdso"
							    : basename(file->recorded.path),
		   frame->function ?: frame->address);
	return keep_scratch(symbolizer);
}

static void look_up(struct symbolizer *symbolizer, struct frame *frame, struct file *file)
{
	if (frame->saved_name) {
		if (frame->saved_name[0] && file && *file->recorded.runtime)
			name_interpreted(symbolizer, frame);
		else if (frame->saved_name[0])
			name_by_text(symbolizer, frame, frame->saved_name);
	} else if (file && file->recorded.kind != CAPTURE_FILE_KERNEL) {
		open_file(symbolizer, file);
		if (file->elf)
			name_by_elf(symbolizer, frame, file);
		else if (file->late_map)
			name_by_late_map(symbolizer, frame, file->late_map);
	}
	if (!frame->answer.count) {
		frame->answer = frame->earlier;
		frame->offset = 0;
	}
	frame->unnamed = !frame->answer.count;
	if (frame->unnamed)
		add_name(symbolizer, &frame->answer,
			 (struct capture_name){
				 .function = placeholder(symbolizer, &frame->recorded, file) });
}

void symbolizer_name(struct symbolizer *symbolizer, uint32_t id, struct named_frame *named)
{
	struct frame *frame = vec_slot(&symbolizer->frames, id);
	uint32_t file_id = frame->recorded.file;
	struct file *file = file_id ? &symbolizer->files.items[file_id] : NULL;
	if (!frame->answer.count)
		look_up(symbolizer, frame, file);
	*named = (struct named_frame){
		.names = { id, frame->unnamed, frame->answer.count,
			   &symbolizer->names.items[frame->answer.first] },
		.address = frame->recorded.address,
		.offset = frame->offset,
		.file = file_id,
		.path = file ? file->recorded.path : "",
	};
}

const struct capture_file *symbolizer_file(const struct symbolizer *symbolizer, uint32_t file,
					   enum file_trouble *trouble)
{
	*trouble = symbolizer->files.items[file].trouble;
	return &symbolizer->files.items[file].recorded;
}
