/* Turns a draft into a save, with its explanation, and tells of that in one line. */
#pragma once

#include "collectors/watch/draft.h"
#include "collectors/watch/hook.h"
#include "collectors/watch/saves.h"

struct saver {
	struct saves saves;
	struct stall_limits limits;
	struct hook *hook; /* or NULL */
};

/* `stalls` are those that it is saved for. If there are none, `reason` says why it is. */
void saver_save(const struct saver *saver, const struct draft *draft, const stall_vec *stalls,
		const char *reason);
