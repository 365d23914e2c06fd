/* What --brief leaves out of a stack. The list may improve between releases. */
#pragma once

#include "trace/stacks.h"

/* Whether a function is scheduler, system call or start-up plumbing, which tells nothing. */
bool brief_is_plumbing(const char *function);
/* The same for a frame. An interpreted function never is, whatever its name. */
bool brief_leaves_out(struct frame frame);
/* For frames that come as bare text: whether this is "[unknown]", "[libfoo.so+0x1a40]" or such. */
bool brief_is_unnamed(const char *text);

/*
 * Calls `keep` for each frame that stays, root first. A run of unnamed frames becomes one:
 * "[libfoo.so]", or "[first..last]" if its files differ. The frame is only lent for the call.
 */
void brief_frames(const struct frame *frames, size_t count,
		  void (*keep)(void *context, struct frame frame), void *context);
