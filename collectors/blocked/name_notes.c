#include "collectors/blocked/name_notes.h"

#include <string.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/program.h"

enum {
	MOST_FILES_SHOWN = 4
};

#define TROUBLE(trouble) (1U << (trouble))

static const struct reason {
	/* This has a bit for each enum file_trouble, or is 0 for generated code. */
	unsigned troubles;
	const char *text, *fix;
} reasons[] = {
	{ TROUBLE(FILE_STRIPPED), "stripped files",
	  "install the -dbgsym or -debuginfo package, set DEBUGINFOD_URLS, or build without stripping" },
	{ TROUBLE(FILE_MISSING) | TROUBLE(FILE_DIFFERS) | TROUBLE(FILE_DAMAGED),
	  "files that have gone or changed",
	  "use `wakechain record`, and then `wakechain symbolize --sysroot` on copies of them" },
	{ TROUBLE(FILE_FORBIDDEN), "unreadable files", "run it with sudo" },
	{ TROUBLE(FILE_UNIDENTIFIED), "files that could not be opened",
	  "run it with sudo and a high enough `ulimit -n`, unless they were deleted at once" },
	{ 0, "generated code",
	  "use node --perf-basic-prof or python -X perf, or run jcmd PID Compiler.perfmap" },
};

struct culprit {
	const char *path;
	uint32_t frames;
};

void name_notes_deinit(struct name_notes *notes)
{
	vec_deinit(&notes->unnamed_frames);
}

void name_notes_add(struct name_notes *notes, const struct named_frame *frame)
{
	if (frame->names.unnamed && frame->file)
		++*vec_slot(&notes->unnamed_frames, frame->file);
}

static bool applies(const struct reason *reason, const struct capture_file *file,
		    enum file_trouble trouble)
{
	if (file->kind == CAPTURE_FILE_JIT)
		return !reason->troubles;
	return (file->kind == CAPTURE_FILE_ELF || file->kind == CAPTURE_FILE_UNREAD) &&
	       file->path[0] == '/' && (reason->troubles & TROUBLE(trouble));
}

/* Programs come before libraries, because they are likelier to be the user's own. */
static int by_interest(const void *a, const void *b)
{
	const struct culprit *first = a, *second = b;
	bool first_is_library = strstr(basename(first->path), ".so");
	bool second_is_library = strstr(basename(second->path), ".so");
	return COMPARE(first_is_library, second_is_library)
		       ?: COMPARE(second->frames, first->frames) ?: strcmp(first->path, second->path);
}

/* Returns whether there was anything to say. */
static bool give_reason(const struct name_notes *notes, const struct symbolizer *symbolizer,
			const struct reason *reason)
{
	VEC(struct culprit) culprits = { 0 };
	for (uint32_t id = 1; id < notes->unnamed_frames.count; id++) {
		uint32_t frames = notes->unnamed_frames.items[id];
		enum file_trouble trouble;
		const struct capture_file *file =
			frames ? symbolizer_file(symbolizer, id, &trouble) : NULL;
		if (file && applies(reason, file, trouble))
			vec_push(&culprits, (struct culprit){ file->path, frames });
	}
	vec_sort(&culprits, by_interest);
	size_t count = culprits.count;
	CLEANUP(buf_deinit) struct buf list = { 0 };
	/* The path of generated code is that of a map which may never have existed. */
	for (size_t i = 0; reason->troubles && i < count && i < MOST_FILES_SHOWN; i++)
		buf_printf(&list, "%s%s", i ? ", " : ": ", culprits.items[i].path);
	if (list.size && count > MOST_FILES_SHOWN)
		buf_printf(&list, " and %zu more", count - MOST_FILES_SHOWN);
	if (count)
		program_note("frames have no names in %s%s; %s", reason->text, buf_string(&list),
			     reason->fix);
	vec_deinit(&culprits);
	return count;
}

void name_notes_print(struct name_notes *notes, const struct symbolizer *symbolizer)
{
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (!(notes->reasons_given >> i & 1) && give_reason(notes, symbolizer, &reasons[i]))
			notes->reasons_given |= 1U << i;
	notes->unnamed_frames.count = 0;
}
