/*
 * Takes apart folded lines that a user gave us, whether wakechain or another tool wrote them. The
 * "--" frames cut a line into the parts of its threads, with a wake between each two:
 *
 *	client;read;--;write;server;--;fsync;--;blk_done;[irq:block]
 *
 * has two parts. The client slept in `read`, and the server slept in `fsync` until the disk's
 * interrupt, which is the end of the chain. A line with no "--" is a single part.
 */
#pragma once

#include "trace/chain_end.h"
#include "trace/profile.h"
#include "trace/waits/wait_site.h"

enum folded_frame_kind {
	FOLDED_FUNCTION,     /* or a thread's name */
	FOLDED_KERNEL_ENTRY, /* the frames from here on are the kernel's */
	FOLDED_DIVIDER,      /* "--" */
	FOLDED_END_LABEL,    /* as "[running]" */
	FOLDED_MORE_WAITS,
};

struct folded_frame {
	enum folded_frame_kind kind;
	enum chain_end end; /* of a FOLDED_END_LABEL */
	uint32_t
		stack_ids[2]; /* its id in `stacks` as a user and as a kernel frame; 0 until used */
};

/* It must not be moved, and the profile must outlive it. */
struct folded_parts {
	const struct profile *profile;
	struct folded_frame *frames; /* by the profile's frame id */
	struct stacks stacks;        /* of the parts that were asked for */
	struct wait_sites sites;
	VEC(uint32_t) scratch;
};

void folded_parts_init(struct folded_parts *parts, const struct profile *profile);
/* Takes one that is all zeroes too. */
void folded_parts_deinit(struct folded_parts *parts);

/* What one thread of a line was doing. */
struct folded_part {
	const char *thread;
	const uint32_t *frames; /* the profile's ids, root first */
	size_t count;
	enum chain_end
		end; /* CHAIN_END_NONE unless the line names its end, and this part is last */
};

/* Returns the part of the line's own thread. */
struct folded_part folded_parts_first(const struct folded_parts *parts, struct profile_line line);
/* Moves on to the waker's part. Returns false, and leaves `part` alone, if the line has none. */
bool folded_parts_next(const struct folded_parts *parts, struct profile_line line,
		       struct folded_part *part);
/* Returns the id of the part's frames in `parts->stacks`. */
uint32_t folded_parts_stack(struct folded_parts *parts, const struct folded_part *part);

/* Whether the part stands for the hops that a budget left out, and not for a stack. */
static inline bool folded_part_is_gap(const struct folded_parts *parts,
				      const struct folded_part *part)
{
	return part->count == 1 && parts->frames[part->frames[0]].kind == FOLDED_MORE_WAITS;
}
