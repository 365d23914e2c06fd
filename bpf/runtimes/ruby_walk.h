/*
 * Follows Ruby's frames. They lie in an array that grows downwards from the end of a stack, which
 * belongs to the running fiber's execution context. Methods that are written in C are left out.
 */
#pragma once

#include "bpf/runtimes/frame_walk.h"

enum {
	RUBY_CONTEXT_STACK = 0,
	RUBY_CONTEXT_STACK_WORDS = 8,
	RUBY_CONTEXT_FRAME = 16,
	RUBY_CONTEXT_SIZE = 24,
	RUBY_CONTEXT_THREAD = 48,
	RUBY_THREAD_RACTOR = 24,
	RUBY_RACTOR_RUNNING = 336,
	RUBY_RACTOR_TIMER = 400,
	RUBY_FRAME_PC = 0,
	RUBY_FRAME_CODE = 16,
	RUBY_CODE_BODY = 16,
	RUBY_BODY_SIZE = 4,
	RUBY_BODY_INSTRUCTIONS = 8,
	RUBY_TYPE = 0x1f,
	RUBY_IS_STRING = 5,
	RUBY_IS_ARRAY = 7,
	RUBY_IS_CODE = 0x701a, /* with the bits that tell the internal types apart */
	RUBY_INTERNAL_TYPE = 0xf01f,
	RUBY_STORAGE_FLAG =
		1 << 13, /* set in a string whose bytes lie elsewhere, and an array whose do not */

	RUBY_THREAD_LOCALS = 128, /* words, next to the thread pointer */
	RUBY_SMALLEST_STACK_WORDS = 1024,
	RUBY_LARGEST_STACK_WORDS = 1 << 27,
};

#define RUBY_LAYOUT(walk) (&(walk)->interpreter.ruby)

/* If the word at `slot` leads to a context, sets `next` to its frame and `outer` to its stack's
 * end. */
WALK_STEP int ruby_enter_context(struct frame_walk *walk, __u64 slot)
{
	if (!walk)
		return false;
	__u64 context = walk_word(walk, slot), *words = walk->code_words;
	if (!context || context % sizeof(__u64) ||
	    !walk_struct(walk, words, RUBY_CONTEXT_SIZE, context))
		return false;
	__u64 size = walk_field(words, RUBY_CONTEXT_STACK_WORDS),
	      frame = walk_field(words, RUBY_CONTEXT_FRAME);
	__u64 end = walk_field(words, RUBY_CONTEXT_STACK) + size * sizeof(__u64);
	if (size < RUBY_SMALLEST_STACK_WORDS || size > RUBY_LARGEST_STACK_WORDS ||
	    end - frame - 1 >= size * sizeof(__u64) ||
	    (end - frame) % RUBY_LAYOUT(walk)->frame_size)
		return false;
	walk->next = frame;
	walk->outer = end;
	return true;
}

/*
 * Before 3.3 the first thread that waits for the GVL is also the timer, and wakes by itself to ask
 * for it. So no waker would tell who has it. This always returns true.
 */
WALK_STEP int ruby_note_lock(struct frame_walk *walk)
{
	if (!walk || !walk->futex || !RUBY_LAYOUT(walk)->thread_pthread)
		return true;
	const struct ruby_layout *layout = RUBY_LAYOUT(walk);
	__u64 thread = walk_word(walk, walk_word(walk, walk->thread.state) + RUBY_CONTEXT_THREAD);
	__u64 ractor = walk_word(walk, thread + RUBY_THREAD_RACTOR);
	if (!thread || walk_word(walk, ractor + RUBY_RACTOR_TIMER) != thread)
		return true;
	walk->list.head.flags |= INTERPRETED_WAITS_FOR_LOCK;
	__u64 holder = walk_word(walk, ractor + RUBY_RACTOR_RUNNING);
	holder = layout->thread_native ? walk_word(walk, holder + layout->thread_native) : holder;
	walk->owner = walk_tid_of(walk, walk_word(walk, holder + layout->thread_pthread),
				  walk->thread_pointer);
	return true;
}

/* Newer versions export nothing that leads to the context, so the thread's locals are searched. */
WALK_STEP int ruby_begin(struct frame_walk *walk)
{
	if (!walk)
		return false;
	if (walk->thread.state)
		return ruby_enter_context(walk, walk->thread.state) && ruby_note_lock(walk);
	for (__u64 i = 1; i <= RUBY_THREAD_LOCALS; i++) {
		__u64 slot = walk->thread_pointer + i * sizeof(__u64) * THREAD_LOCALS_DIRECTION;
		if (ruby_enter_context(walk, slot)) {
			walk->thread.state = slot;
			return ruby_note_lock(walk);
		}
	}
	return false;
}

/* A path is a string, or an array that begins with one. */
WALK_STEP int ruby_copy_text(struct frame_walk *walk, __u32 which, __u64 address)
{
	if (!walk || !walk_struct(walk, walk->other_words, 40, address))
		return false;
	const __u64 *words = walk->other_words;
	if ((words[0] & RUBY_TYPE) == RUBY_IS_ARRAY) {
		address = words[0] & RUBY_STORAGE_FLAG ? words[2] : walk_word(walk, words[4]);
		if (!walk_struct(walk, walk->other_words, 40, address))
			return false;
	}
	if ((words[0] & RUBY_TYPE) != RUBY_IS_STRING)
		return false;
	if (words[0] & RUBY_STORAGE_FLAG)
		return walk_copy_text(walk, which, words[3], words[2], 0);
	if (RUBY_LAYOUT(walk)->has_length_in_flags)
		return walk_copy_text(walk, which, address + 16, words[0] >> 14 & 0x1f, 0);
	return walk_copy_text(walk, which, address + 24, words[2], 0);
}

WALK_INLINE bool ruby_read_body(struct frame_walk *walk, __u64 code)
{
	return walk_struct(walk, walk->other_words, RUBY_CODE_BODY + sizeof(__u64), code) &&
	       (walk->other_words[0] & RUBY_INTERNAL_TYPE) == RUBY_IS_CODE &&
	       walk_struct(walk, walk->code_words, RUBY_LAYOUT(walk)->body_lines + 32,
			   walk_field(walk->other_words, RUBY_CODE_BODY));
}

/* Fills in `code`, but for its lines. After the entries come another list, a count and the index.
 */
WALK_STEP int ruby_copy_code(struct frame_walk *walk, __u64 code)
{
	if (!walk || !ruby_read_body(walk, code))
		return false;
	const struct ruby_layout *layout = RUBY_LAYOUT(walk);
	const __u64 *words = walk->code_words;
	__u64 size =
		(__u32)walk_field(words, layout->body_lines + 16) * (__u64)RUBY_LINE_ENTRY_SIZE;
	walk->code.texts[CODE_OWNER].size = 0;
	walk->code.lines_size = RUBY_INDEX_SIZE + size;
	walk->code.key = record_mix(walk->epoch + INTERPRETER_RUBY, words[0] + size);
	if (!ruby_copy_text(walk, CODE_FILE, walk_field(words, layout->body_path)) ||
	    !ruby_copy_text(walk, CODE_NAME, walk_field(words, layout->body_path + 16)) ||
	    !walk_hashed_bytes(walk, walk->code.lines, size, walk_field(words, layout->body_lines)))
		return false;
	walk->code.key = record_key(walk->code.key);
	return true;
}

/* The index has 48 bytes for the first 54 words of code, and 80 for each further 512. */
WALK_STEP int ruby_copy_whole_code(struct frame_walk *walk, __u64 code)
{
	if (!walk || !ruby_copy_code(walk, code))
		return false;
	const __u64 *words = walk->code_words;
	__u16 lines = RUBY_LAYOUT(walk)->body_lines;
	__u64 length = (__u32)walk_field(words, RUBY_BODY_SIZE),
	      index = walk_field(words, lines + 24);
	__u64 index_size =
		length <= 54 ? (length + 8) / 9 * 8 : 48 + (length - 54 + 511) / 512 * 80;
	return (!index || walk_copy(walk, walk->code.lines,
				    walk_at_most(index_size, RUBY_INDEX_SIZE), index)) &&
	       walk_copy(walk, &walk->code.lines[RUBY_INDEX_SIZE / 8],
			 walk_at_most(walk->code.lines_size - RUBY_INDEX_SIZE,
				      CODE_LINES_SIZE - RUBY_INDEX_SIZE),
			 walk_field(words, lines));
}

/* Adds the frame `next`, and moves on to its caller. A position counts words, and lies in the call.
 */
WALK_STEP int ruby_frame_step(struct frame_walk *walk)
{
	if (!walk)
		return false;
	__u16 size = RUBY_LAYOUT(walk)->frame_size;
	if (!walk_frame_below(walk, size, walk->next, walk->outer))
		return false;
	__u64 pc = walk_field(walk->frame_words, RUBY_FRAME_PC),
	      code = walk_field(walk->frame_words, RUBY_FRAME_CODE);
	/* The outermost frame is a dummy, and a method in C has no pc. */
	walk->next = walk->next + 2ULL * size < walk->outer ? walk->next + size : 0;
	if (!pc || !code) {
		walk_end_group(walk);
		return true;
	}
	__u64 stamp = record_mix(
		record_mix(walk->interpreter.program - walk->epoch - walk->pid, code), pc);
	__u64 position = 0,
	      key = walk->list.head.number ? walk_trusted_key(walk, stamp, &position) : 0;
	if (!key) {
		if (!ruby_copy_code(walk, code))
			return false;
		key = walk->code.key;
		position =
			(pc - walk_field(walk->code_words, RUBY_BODY_INSTRUCTIONS)) / sizeof(__u64);
		position = position > (__u32)walk_field(walk->code_words, RUBY_BODY_SIZE)
				   ? POSITION_UNKNOWN
				   : position - !!position;
		walk_note_key(walk, stamp, key, position, UNREAD_TRUST_NS);
	}
	walk_add_frame(walk, code, (struct interpreted_frame){ key, position, false });
	return true;
}
