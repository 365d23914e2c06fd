#include "symbolize/missing_names.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/vec.h"

enum {
	MAX_FILES_SHOWN = 5,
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

struct wait {
	bool open;
	uint64_t since_ns;
	struct capture_stacks stacks;
};

struct stack {
	size_t first, count; /* in `frames` */
	uint64_t ns;
};

struct shortfall {
	bool kernel_hidden;
	uint64_t last_ns, total_ns;
	uint64_t sample_ns; /* the CPU time that one sample stands for */
	uint32_t frame_count;
	VEC(struct wait) waits; /* by thread */
	VEC(struct stack) stacks;
	VEC(uint32_t) frames;
};

struct file_share {
	uint32_t file, unnamed_frames;
	size_t last_stack;
	uint64_t ns;
};

typedef VEC(struct file_share) share_list;

struct shortfall *shortfall_create(void)
{
	return xcalloc(1, sizeof(struct shortfall));
}

void shortfall_destroy(struct shortfall *shortfall)
{
	vec_deinit(&shortfall->waits);
	vec_deinit(&shortfall->stacks);
	vec_deinit(&shortfall->frames);
	free(shortfall);
}

static void add_time(struct shortfall *shortfall, struct capture_stacks stacks, uint64_t ns)
{
	vec_slot(&shortfall->stacks, stacks.kernel)->ns += ns;
	vec_slot(&shortfall->stacks, stacks.user)->ns += ns;
	shortfall->total_ns += ns;
}

static void end_wait(struct shortfall *shortfall, struct wait *wait, uint64_t now_ns)
{
	if (wait->open && now_ns > wait->since_ns)
		add_time(shortfall, wait->stacks, now_ns - wait->since_ns);
	wait->open = false;
}

static void add_switch(struct shortfall *shortfall, const struct capture_switch *event,
		       uint64_t now_ns)
{
	end_wait(shortfall, vec_slot(&shortfall->waits, event->next), now_ns);
	bool counts =
		event->prev && event->state != 'X' && (event->stacks.kernel || event->stacks.user);
	*vec_slot(&shortfall->waits, event->prev) = (struct wait){ counts, now_ns, event->stacks };
}

static void add_stack(struct shortfall *shortfall, const struct capture_stack *stack)
{
	*vec_slot(&shortfall->stacks, stack->id) =
		(struct stack){ shortfall->frames.count, stack->count, 0 };
	for (uint32_t i = 0; i < stack->count; i++)
		vec_push(&shortfall->frames, stack->frames[i]);
}

static void add_info(struct shortfall *shortfall, const struct capture_info *info)
{
	shortfall->kernel_hidden = info->flags & CAPTURE_KERNEL_HIDDEN;
	shortfall->sample_ns = info->sample_hz ? NS_PER_S / info->sample_hz : 0;
}

void shortfall_add(struct shortfall *shortfall, const struct capture_record *record)
{
	if (record->type >= CAPTURE_THREAD && record->time_ns > shortfall->last_ns)
		shortfall->last_ns = record->time_ns;
	if (record->type == CAPTURE_SWITCH)
		add_switch(shortfall, &record->sched_switch, record->time_ns);
	else if (record->type == CAPTURE_SAMPLE)
		add_time(shortfall, record->sample.stacks, shortfall->sample_ns);
	else if (record->type == CAPTURE_LOST)
		vec_slot(&shortfall->waits, record->lost.thread)->open = false;
	else if (record->type == CAPTURE_STACK)
		add_stack(shortfall, &record->stack);
	else if (record->type == CAPTURE_FRAME)
		shortfall->frame_count = record->frame.id;
	else if (record->type == CAPTURE_INFO)
		add_info(shortfall, &record->info);
}

/* Its text is NULL where nothing that the user does would bring a name. */
static struct reason reason_for(const struct shortfall *shortfall,
				const struct symbolizer *symbolizer, uint32_t id)
{
	enum file_trouble trouble;
	enum capture_file_kind kind = symbolizer_file(symbolizer, id, &trouble)->kind;
	if (kind == CAPTURE_FILE_KERNEL && shortfall->kernel_hidden)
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

/* The files with unnamed frames, most time first. A stack counts once for each file. */
static share_list find_shares(const struct shortfall *shortfall, struct symbolizer *symbolizer)
{
	share_list shares = { 0 };
	AUTO_FREE uint32_t *blamed = xcalloc((size_t)shortfall->frame_count + 1, sizeof(*blamed));
	for (uint32_t id = 1; id <= shortfall->frame_count; id++) {
		struct named_frame named;
		symbolizer_name(symbolizer, id, &named);
		if (!named.names.unnamed || !named.file ||
		    !reason_for(shortfall, symbolizer, named.file).text)
			continue;
		blamed[id] = named.file;
		vec_slot(&shares, named.file)->file = named.file;
		shares.items[named.file].unnamed_frames++;
	}
	for (size_t id = 1; shares.count && id < shortfall->stacks.count; id++) {
		const struct stack *stack = &shortfall->stacks.items[id];
		for (size_t i = stack->first; i < stack->first + stack->count; i++) {
			struct file_share *share =
				&shares.items[blamed[shortfall->frames.items[i]]];
			if (share->file && share->last_stack != id)
				share->ns += stack->ns;
			share->last_stack = id;
		}
	}
	vec_sort(&shares, compare_shares);
	/* A file that holds no time is only worth a line if none does. */
	while (shares.count &&
	       (!vec_last(&shares)->file || (shares.items[0].ns && !vec_last(&shares)->ns)))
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

void shortfall_describe(struct shortfall *shortfall, struct symbolizer *symbolizer,
			struct buf *lines)
{
	vec_foreach (wait, &shortfall->waits)
		end_wait(shortfall, wait, shortfall->last_ns);
	share_list shares = find_shares(shortfall, symbolizer);
	if (shares.count)
		buf_printf(lines, "some frames have no name; time spent in their stacks:%c", '\0');
	bool needed[REMEDY_NONE + 1] = { 0 };
	for (size_t i = 0; i < shares.count && i < MAX_FILES_SHOWN; i++) {
		uint32_t id = shares.items[i].file;
		enum file_trouble trouble;
		struct reason reason = reason_for(shortfall, symbolizer, id);
		add_share(lines, &shares.items[i], shortfall->total_ns,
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
