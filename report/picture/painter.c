#include "report/picture/painter.h"

#include "base/alloc.h"

const struct role_info role_infos[ROLE_COUNT] = {
	[ROLE_PLAIN] = { "plain", NULL },
	[ROLE_THREAD] = { "thread", "thread" },
	[ROLE_SLEEP] = { "sleep", "asleep in" },
	[ROLE_WAKE] = { "wake", "wake-up code" },
	[ROLE_WAKER] = { "waker", "woken by" },
	[ROLE_RUNNING] = { "running", NULL },
	[ROLE_QUEUED] = { "queued", NULL },
	[ROLE_CPU] = { "cpu", "running" },
	[ROLE_RUNNABLE] = { "runnable", "runnable, but no CPU" },
	[ROLE_INTERRUPT] = { "interrupt", "timer or device" },
	[ROLE_UNKNOWN] = { "unknown", "not known" },
};

enum {
	MEANS_FUNCTION = 1,
	MEANS_SEPARATOR,
};

static const struct meaning {
	const char *frame, *gloss;
	enum role end; /* ROLE_PLAIN unless it ends a chain */
} meanings[] = {
	[MEANS_FUNCTION] = { "", "", ROLE_PLAIN },  [MEANS_SEPARATOR] = { "--", "", ROLE_PLAIN },
	{ "[running]", "on CPU", ROLE_CPU },        { "[runnable]", "CPU queue", ROLE_RUNNABLE },
	{ "[irq:timer]", "timer", ROLE_INTERRUPT }, { "[irq:block]", "disk", ROLE_INTERRUPT },
	{ "[irq:net]", "network", ROLE_INTERRUPT }, { "[irq]", "interrupt", ROLE_INTERRUPT },
	{ "[never woken]", "", ROLE_UNKNOWN },      { "[waker unknown]", "", ROLE_UNKNOWN },
	{ "[untraced]", "", ROLE_UNKNOWN },
};

static uint8_t find_meaning(const char *name)
{
	if (name[0] == '[' || name[0] == '-')
		for (size_t i = MEANS_SEPARATOR; i < ARRAY_SIZE(meanings); i++)
			if (!strcmp(name, meanings[i].frame))
				return (uint8_t)i;
	return MEANS_FUNCTION;
}

enum role painter_guess_stack_role(const struct profile *profile)
{
	for (uint32_t frame = 1; frame < interner_count(&profile->frames); frame++)
		if (find_meaning(profile_frame(profile, frame)) != MEANS_FUNCTION)
			return ROLE_SLEEP;
	return ROLE_PLAIN;
}

void painter_start(struct painter *painter, const struct profile *profile, enum role stack_role)
{
	painter->profile = profile;
	painter->stack_role = stack_role;
	painter->frames.count = 0;
	vec_resize(&painter->frames, interner_count(&profile->frames));
}

static uint8_t meaning_of(struct painter *painter, uint32_t frame)
{
	uint8_t *meaning = &painter->frames.items[frame].meaning;
	if (!*meaning)
		*meaning = find_meaning(profile_frame(painter->profile, frame));
	return *meaning;
}

static void add_box(struct painter *painter, uint32_t frame, enum role role)
{
	uint32_t *box = &painter->frames.items[frame].boxes[role];
	if (!*box) {
		CLEANUP(buf_deinit) struct buf key = { 0 };
		buf_add_char(&key, (char)role);
		buf_add_string(&key, profile_frame(painter->profile, frame));
		*box = intern(&painter->boxes, key.data, key.size);
	}
	vec_push(&painter->line, *box);
}

/* A part lies between separators: an activity, or a wake stack and its waker. */
static void paint_part(struct painter *painter, const uint32_t *frames, size_t count, bool is_wake)
{
	if (!count)
		return;
	enum role end = meanings[meaning_of(painter, frames[count - 1])].end;
	enum role role = is_wake ? ROLE_WAKE : end == ROLE_CPU ? ROLE_RUNNING : painter->stack_role;
	for (size_t i = 0; i + 1 < count; i++)
		add_box(painter, frames[i], role);
	add_box(painter, frames[count - 1], end ? end : is_wake ? ROLE_WAKER : role);
}

void painter_paint(struct painter *painter, struct profile_line line)
{
	painter->line.count = 0;
	add_box(painter, line.frames[0], painter->stack_role ? ROLE_THREAD : ROLE_PLAIN);
	bool is_wake = false;
	size_t start = 1;
	for (size_t i = 1; i <= line.count; i++) {
		if (i < line.count && meaning_of(painter, line.frames[i]) != MEANS_SEPARATOR)
			continue;
		paint_part(painter, line.frames + start, i - start, is_wake);
		is_wake = !is_wake;
		start = i + 1;
	}
}

void painter_deinit(struct painter *painter)
{
	interner_deinit(&painter->boxes);
	vec_deinit(&painter->line);
	vec_deinit(&painter->frames);
}

const char *box_gloss(const struct painter *painter, uint32_t box)
{
	enum role role = box_role(painter, box);
	if (role == ROLE_WAKER)
		return role_infos[role].legend;
	return role < ROLE_CPU ? "" : meanings[find_meaning(box_name(painter, box))].gloss;
}
