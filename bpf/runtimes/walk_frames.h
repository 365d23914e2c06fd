/* One walk from start to end. Each interpreter has a line in the first three functions. */
#pragma once

#include "bpf/runtimes/php_walk.h"
#include "bpf/runtimes/python_walk.h"
#include "bpf/runtimes/ruby_walk.h"

/* Sets `next` to the thread's innermost frame. Returns false if it has none. */
WALK_INLINE bool walk_begin(struct frame_walk *walk)
{
	__u64 kind = walk->interpreter.kind;
	return kind == INTERPRETER_PYTHON ? python_begin(walk)
	       : kind == INTERPRETER_PHP  ? php_begin(walk)
					  : ruby_begin(walk);
}

/* Adds the frame `next`, and moves on to its caller. Returns whether to go on. */
WALK_STEP int walk_step(struct frame_walk *walk)
{
	if (!walk)
		return false;
	__u64 kind = walk->interpreter.kind;
	return kind == INTERPRETER_PYTHON ? python_frame_step(walk)
	       : kind == INTERPRETER_PHP  ? php_frame_step(walk)
					  : ruby_frame_step(walk);
}

WALK_INLINE bool walk_copy_code(struct frame_walk *walk, __u64 address)
{
	__u64 kind = walk->interpreter.kind;
	return kind == INTERPRETER_PYTHON ? python_copy_whole_code(walk, address)
	       : kind == INTERPRETER_PHP  ? php_copy_code(walk, address)
					  : ruby_copy_whole_code(walk, address);
}

/* Makes sure that the reader knows the code of one frame. */
WALK_STEP int walk_send_code(struct frame_walk *walk, __u32 index)
{
	if (!walk)
		return false;
	index %= INTERPRETED_DEPTH;
	struct record_code *code = &walk->code;
	__u64 key = walk->list.frames[index].code;
	if (*walk_sent_slot(walk, key) == key)
		return true;
	if (!walk_copy_code(walk, walk->code_addresses[index]) || code->key != key)
		return false;
	__u64 size = code->lines_size = walk_at_most(code->lines_size, CODE_LINES_SIZE);
	code->head = (struct record_head){ .kind = RECORD_CODE, .flags = walk->interpreter.kind };
	if (!walk_send(walk, code, __builtin_offsetof(struct record_code, lines) + size))
		return false;
	*walk_sent_slot(walk, key) = key;
	return true;
}

WALK_STEP int walk_send_list(struct frame_walk *walk)
{
	if (!walk)
		return false;
	struct record_interpreted *list = &walk->list;
	for (__u32 i = 0; i < INTERPRETED_DEPTH && i < list->head.number; i++)
		if (!walk_send_code(walk, i))
			return false;
	if (!walk_send(walk, list,
		       __builtin_offsetof(struct record_interpreted, frames) +
			       walk_at_most(list->head.number, INTERPRETED_DEPTH) *
				       sizeof(*list->frames)))
		return false;
	*walk_sent_slot(walk, list->key) = list->key;
	return true;
}

/* Returns the key of the thread's frames, whose meaning has been sent; or 0 if it has none. */
WALK_STEP __u64 walk_frames(struct frame_walk *walk)
{
	if (!walk)
		return 0;
	struct record_interpreted *list = &walk->list;
	list->head = (struct record_head){ .kind = RECORD_INTERPRETED,
					   .state = (char)walk->interpreter.kind };
	walk->hash = walk->window_size = walk->owner = walk->window_uses = 0;
	walk->epoch = record_key(walk->epoch); /* It is added to other small numbers. */
	if (!walk_begin(walk))
		return 0;
	for (int i = 0; i < INTERPRETED_DEPTH && walk->next && walk_step(walk); i++)
		continue;
	if (!list->head.number)
		return 0;
	if (walk->next)
		list->head.flags |= INTERPRETED_CUT;
	list->key = record_key(record_mix(walk->hash, list->head.flags));
	return *walk_sent_slot(walk, list->key) == list->key || walk_send_list(walk) ? list->key
										     : 0;
}
