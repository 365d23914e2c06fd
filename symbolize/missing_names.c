#include "symbolize/missing_names.h"

#include "base/alloc.h"
#include "base/text.h"
#include "base/vec.h"
#include "symbolize/stack_times.h"

enum {
	MAX_FILES_SHOWN = 5,
	MAX_FILES_IN_LINE = 2,
};

enum remedy {
	REMEDY_DEBUG_FILE,
	REMEDY_COPY,
	REMEDY_PERMISSION,
	REMEDY_RECORD_AS_ROOT,
	REMEDY_KERNEL,
	REMEDY_JIT,
	REMEDY_NONE,
};

static const char *const remedies[REMEDY_NONE] = {
	[REMEDY_DEBUG_FILE] =
		"stripped: install the -dbgsym or -debuginfo package, set DEBUGINFOD_URLS or give --debug-dir, then run wakechain symbolize again",
	[REMEDY_COPY] =
		"missing, changed or damaged: run wakechain symbolize --sysroot DIR on copies of the recorded files (cp -p)",
	[REMEDY_PERMISSION] = "not readable: run wakechain symbolize as a user who can read it",
	[REMEDY_RECORD_AS_ROOT] =
		"not opened while recording: unless it was deleted at once, the recorder needs a higher ulimit -n (it says so) or sudo",
	[REMEDY_KERNEL] =
		"kernel addresses hidden: record as root or with CAP_SYSLOG, with the sysctl kernel.kptr_restrict below 2",
	[REMEDY_JIT] =
		"JIT code: use node --perf-basic-prof or python -X perf; for Java, run jcmd PID Compiler.perfmap, then wakechain symbolize again",
};

struct reason {
	const char *text;
	enum remedy remedy;
};

static const struct reason troubles[] = {
	[FILE_COMPLETE] = { NULL, REMEDY_NONE },
	[FILE_STRIPPED] = { "stripped", REMEDY_DEBUG_FILE },
	[FILE_MISSING] = { "missing", REMEDY_COPY },
	[FILE_FORBIDDEN] = { "not readable", REMEDY_PERMISSION },
	[FILE_DIFFERS] = { "changed: its build id, size or time differs", REMEDY_COPY },
	[FILE_DAMAGED] = { "damaged", REMEDY_COPY },
	[FILE_UNIDENTIFIED] = { "not opened while recording", REMEDY_RECORD_AS_ROOT },
};

/* Where a stack's frames lie in `frames`. */
struct stack_range {
	size_t first, count;
};

struct missing_names {
	bool kernel_hidden;
	uint32_t frame_count;
	VEC(struct stack_range) stacks; /* by the capture's id */
	VEC(uint32_t) frames;
	struct stack_times times;
};

/* The time spent in the stacks in which a file has unnamed frames. */
struct file_share {
	uint32_t file, unnamed_frames;
	size_t last_stack; /* the last that was counted, so that none counts twice */
	uint64_t ns;
};

typedef VEC(struct file_share) share_list;

struct missing_names *missing_names_create(void)
{
	return xcalloc(1, sizeof(struct missing_names));
}

void missing_names_destroy(struct missing_names *missing)
{
	stack_times_deinit(&missing->times);
	vec_deinit(&missing->stacks);
	vec_deinit(&missing->frames);
	free(missing);
}

static __attribute__((noinline)) void add_stack(struct missing_names *missing,
						const struct capture_stack *stack)
{
	*vec_slot(&missing->stacks, stack->id) =
		(struct stack_range){ missing->frames.count, stack->count };
	for (uint32_t i = 0; i < stack->count; i++)
		vec_push(&missing->frames, stack->frames[i]);
}

void missing_names_add(struct missing_names *missing, const struct capture_record *record)
{
	if (record->type == CAPTURE_STACK)
		add_stack(missing, &record->stack);
	else if (record->type == CAPTURE_FRAME)
		missing->frame_count = record->frame.id;
	else if (record->type == CAPTURE_INFO)
		missing->kernel_hidden = record->info.flags & CAPTURE_KERNEL_HIDDEN;
	stack_times_add(&missing->times, record);
}

/* Why a file has unnamed frames. The text is NULL if nothing that the user does would help. */
static struct reason reason_for(const struct missing_names *missing,
				const struct symbolizer *symbolizer, uint32_t id)
{
	enum file_trouble trouble;
	enum capture_file_kind kind = symbolizer_file(symbolizer, id, &trouble)->kind;
	if (kind == CAPTURE_FILE_KERNEL && missing->kernel_hidden)
		return (struct reason){ "kernel addresses hidden", REMEDY_KERNEL };
	if (kind == CAPTURE_FILE_JIT)
		return (struct reason){ "JIT code", REMEDY_JIT };
	if (kind == CAPTURE_FILE_KERNEL || kind == CAPTURE_FILE_VDSO)
		return (struct reason){ NULL, REMEDY_NONE };
	return troubles[trouble];
}

static int compare_shares(const void *left, const void *right)
{
	const struct file_share *a = left, *b = right;
	return COMPARE(b->ns, a->ns)
		       ?: COMPARE(b->unnamed_frames, a->unnamed_frames) ?: COMPARE(a->file, b->file);
}

/* Returns the files that have unnamed frames, with the one that holds most time first. */
static share_list find_shares(const struct missing_names *missing, struct symbolizer *symbolizer)
{
	share_list shares = { 0 };
	AUTO_FREE uint32_t *blamed = xcalloc((size_t)missing->frame_count + 1, sizeof(*blamed));
	for (uint32_t id = 1; id <= missing->frame_count; id++) {
		struct named_frame named;
		symbolizer_name(symbolizer, id, &named);
		if (!named.names.unnamed || !named.file ||
		    !reason_for(missing, symbolizer, named.file).text)
			continue;
		blamed[id] = named.file;
		vec_slot(&shares, named.file)->file = named.file;
		shares.items[named.file].unnamed_frames++;
	}
	for (size_t id = 1; shares.count && id < missing->stacks.count; id++) {
		const struct stack_range *stack = &missing->stacks.items[id];
		for (size_t i = stack->first; i < stack->first + stack->count; i++) {
			struct file_share *share = &shares.items[blamed[missing->frames.items[i]]];
			if (share->file && share->last_stack != id)
				share->ns += stack_times_get(&missing->times, id);
			share->last_stack = id;
		}
	}
	vec_sort(&shares, compare_shares);
	/* A file that holds no time is worth a line only if no file holds any, and no runtime's
	 * frames can have taken its place. */
	bool needs_time = missing->times.has_runtime_stacks || (shares.count && shares.items[0].ns);
	while (shares.count && (!vec_last(&shares)->file || (needs_time && !vec_last(&shares)->ns)))
		shares.count--;
	return shares;
}

static void add_share(struct buf *lines, const struct file_share *share, uint64_t total_ns,
		      const struct capture_file *file, const char *reason)
{
	buf_printf(lines, "  %8s %3.0f%%  %s (%s)%c", text_duration(share->ns).text,
		   total_ns ? 100.0 * (double)share->ns / (double)total_ns : 0,
		   file->kind == CAPTURE_FILE_KERNEL ? "[kernel]" : file->path, reason, '\0');
}

void missing_names_describe(struct missing_names *missing, struct symbolizer *symbolizer,
			    struct buf *lines)
{
	stack_times_finish(&missing->times);
	share_list shares = find_shares(missing, symbolizer);
	if (shares.count)
		buf_printf(lines, "some frames have no name; time spent in their stacks:%c", '\0');
	bool needed[REMEDY_NONE + 1] = { 0 };
	for (size_t i = 0; i < shares.count && i < MAX_FILES_SHOWN; i++) {
		uint32_t id = shares.items[i].file;
		enum file_trouble trouble;
		struct reason reason = reason_for(missing, symbolizer, id);
		add_share(lines, &shares.items[i], missing->times.total_ns,
			  symbolizer_file(symbolizer, id, &trouble), reason.text);
		needed[reason.remedy] = true;
	}
	if (shares.count > MAX_FILES_SHOWN)
		buf_printf(lines, "  and %zu more%c", shares.count - MAX_FILES_SHOWN, '\0');
	for (size_t i = 0; i < REMEDY_NONE; i++)
		if (needed[i])
			buf_printf(lines, "%s%c", remedies[i], '\0');
	vec_deinit(&shares);
}

void missing_names_sum_up(struct missing_names *missing, struct symbolizer *symbolizer,
			  struct buf *line)
{
	stack_times_finish(&missing->times);
	share_list shares = find_shares(missing, symbolizer);
	for (size_t i = 0; i < shares.count && i < MAX_FILES_IN_LINE; i++) {
		enum file_trouble trouble;
		const struct capture_file *file =
			symbolizer_file(symbolizer, shares.items[i].file, &trouble);
		buf_printf(line, "%s%s (%s)", i ? ", " : "some frames have no name, in ",
			   file->kind == CAPTURE_FILE_KERNEL ? "the kernel" : basename(file->path),
			   reason_for(missing, symbolizer, shares.items[i].file).text);
	}
	if (shares.count > MAX_FILES_IN_LINE)
		buf_printf(line, " and %zu more", shares.count - MAX_FILES_IN_LINE);
	if (shares.count)
		buf_add_string(line, "; `wakechain symbolize` on the capture says how to get them");
	vec_deinit(&shares);
}
