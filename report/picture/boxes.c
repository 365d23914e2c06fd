#include "report/picture/boxes.h"

const struct box_role_info box_role_infos[BOX_ROLE_COUNT] = {
	[BOX_PLAIN] = { "plain", NULL, false },
	[BOX_THREAD] = { "thread", "thread", false },
	[BOX_SLEEP] = { "sleep", "asleep in", false },
	[BOX_WAKE] = { "wake", "wake-up code", false },
	[BOX_WAKER] = { "waker", "woken by", false },
	[BOX_RUNNING] = { "running", NULL, false },
	[BOX_QUEUED] = { "queued", NULL, false },
	[BOX_CPU] = { "cpu", "running", true },
	[BOX_RUNNABLE] = { "runnable", "runnable, but no CPU", true },
	[BOX_INTERRUPT] = { "interrupt", "timer or device", true },
	[BOX_UNKNOWN] = { "unknown", "not known", true },
	[BOX_MORE_WAITS] = { "more", "hops left out", false },
};

/* A box is interned as these bytes. */
enum {
	KEY_ROLE,
	KEY_END,
	KEY_NAME,
};

static uint32_t add(struct boxes *boxes, enum box_role role, enum chain_end end, const char *name)
{
	struct buf *key = &boxes->scratch;
	key->size = 0;
	buf_add_char(key, (char)role);
	buf_add_char(key, (char)end);
	buf_add_string(key, name);
	uint32_t id = intern(&boxes->keys, key->data, key->size);
	*vec_slot(&boxes->roles, id) = role;
	return id;
}

uint32_t boxes_add(struct boxes *boxes, enum box_role role, const char *name)
{
	return add(boxes, role, CHAIN_END_NONE, name);
}

enum box_role box_role_of_end(enum chain_end end)
{
	static const enum box_role roles[] = {
		[CHAIN_FAMILY_CPU] = BOX_CPU,
		[CHAIN_FAMILY_RUN_QUEUE] = BOX_RUNNABLE,
		[CHAIN_FAMILY_INTERRUPT] = BOX_INTERRUPT,
		[CHAIN_FAMILY_UNKNOWN] = BOX_UNKNOWN,
	};
	return roles[chain_ends[end].family];
}

uint32_t boxes_add_end(struct boxes *boxes, enum chain_end end)
{
	return add(boxes, box_role_of_end(end), end, chain_ends[end].label);
}

void boxes_deinit(struct boxes *boxes)
{
	interner_deinit(&boxes->keys);
	vec_deinit(&boxes->roles);
	buf_deinit(&boxes->scratch);
}

struct box boxes_get(const struct boxes *boxes, uint32_t id)
{
	const char *key = interned_string(&boxes->keys, id);
	enum box_role role = boxes_role(boxes, id);
	const char *gloss = role == BOX_WAKER ? box_role_infos[role].legend
					      : chain_ends[(enum chain_end)key[KEY_END]].gloss;
	return (struct box){ role, gloss, key + KEY_NAME };
}

void box_lines_deinit(struct box_lines *lines)
{
	profile_deinit(&lines->busy);
	profile_deinit(&lines->idle);
}

void boxes_sum_roles(const struct boxes *boxes, const struct profile *lines,
		     double totals[BOX_ROLE_COUNT])
{
	for (uint32_t index = 0; index < profile_line_count(lines); index++) {
		struct profile_line line = profile_line(lines, index);
		unsigned roles = 0;
		for (size_t i = 0; i < line.count; i++)
			roles |= 1U << boxes_role(boxes, line.frames[i]);
		for (enum box_role role = 0; role < BOX_ROLE_COUNT; role++)
			totals[role] += roles >> role & 1 ? line.value : 0;
	}
}
