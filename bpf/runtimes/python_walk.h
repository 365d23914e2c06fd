/*
 * Follows CPython's frames. A thread's state is found in the interpreters' lists, by the address of
 * its pthread, since the interpreter's own thread-local pointer is null while a thread sleeps.
 */
#pragma once

#include "bpf/runtimes/frame_walk.h"

enum {
	PYTHON_MOST_STATES = 1024,
	/* A failed search of more states than this is not repeated for a while. */
	PYTHON_CHEAP_SEARCH = 64,
	PYTHON_SEARCH_PAUSE_NS = 10 * 1000 * 1000,
	PYTHON_SHIM_OWNER = 3, /* Frames with this owner or above stand for native code. */
	PYTHON_GIL_SIZE = 200,
	PYTHON_TAG_BITS = 7,
	PYTHON_IS_FUNCTION = 1,
	/* A thread pointer lies less than this far above its pthread. */
	PTHREAD_SIZE = 4096,
};

#define PYTHON_LAYOUT(walk) (&(walk)->interpreter.python.layout)

/* Reads a state into code_words. Returns its innermost frame if it is this thread's, or else 0. */
WALK_INLINE __u64 python_own_frame(struct frame_walk *walk, __u64 state)
{
	const struct python_layout *layout = PYTHON_LAYOUT(walk);
	__u64 *words = walk->code_words;
	if (!state || !walk_struct(walk, words, layout->state_size, state) ||
	    walk->thread_pointer - walk_field(words, layout->state_pthread) >= PTHREAD_SIZE)
		return 0;
	__u64 frame = walk_field(words, layout->state_frame);
	bool has_cframe = layout->minor == 11 || layout->minor == 12;
	return has_cframe ? walk_word(walk, frame + layout->cframe_frame) : frame;
}

/* Tries the state `next`, or moves on to the interpreter `outer`. Returns whether to go on. */
WALK_STEP int python_search_step(struct frame_walk *walk)
{
	if (!walk || !(walk->next | walk->outer))
		return false;
	const struct python_layout *layout = PYTHON_LAYOUT(walk);
	if (!walk->next) {
		walk->next = walk_word(walk, walk->outer + layout->interpreter_states);
		walk->outer = walk_word(walk, walk->outer + layout->interpreter_next);
		return true;
	}
	walk->code_words[layout->state_next / 8 % WALK_WORDS] = 0;
	if (python_own_frame(walk, walk->next)) {
		walk->thread.state = walk->next;
		return false;
	}
	walk->next = walk_field(walk->code_words, layout->state_next);
	return true;
}

WALK_STEP int python_find_state(struct frame_walk *walk)
{
	if (!walk || walk->now_ns < walk->thread.next_search_ns)
		return false;
	const struct python_interpreter *python = &walk->interpreter.python;
	walk->thread.state = walk->next = 0;
	walk->outer = walk_word(walk, walk->interpreter.bias + python->runtime +
					      python->layout.first_interpreter);
	int steps = 0;
	while (steps < PYTHON_MOST_STATES && python_search_step(walk))
		steps++;
	if (steps > PYTHON_CHEAP_SEARCH && !walk->thread.state)
		walk->thread.next_search_ns = walk->now_ns + PYTHON_SEARCH_PAUSE_NS;
	return walk->thread.state != 0;
}

/* Before 3.11 only the pthread has the id. */
WALK_INLINE __u32 python_tid_of(struct frame_walk *walk, __u64 state)
{
	const struct python_layout *layout = PYTHON_LAYOUT(walk);
	if (layout->state_tid)
		return walk_word(walk, state + layout->state_tid);
	return walk_tid_of(walk, walk_word(walk, state + layout->state_pthread),
			   walk_field(walk->code_words, layout->state_pthread));
}

/* Notes a wait for the GIL, or a collection. The thread's state must be in code_words. */
WALK_STEP int python_note_activity(struct frame_walk *walk)
{
	if (!walk || !(walk->futex || walk->is_sample))
		return 0;
	const struct python_layout *layout = PYTHON_LAYOUT(walk);
	__u64 interpreter = walk_field(walk->code_words, layout->state_interpreter);
	__u64 gil = layout->gil ? walk->interpreter.bias + walk->interpreter.python.runtime +
					  layout->gil
				: walk_word(walk, interpreter + layout->interpreter_gil);
	bool waits = walk->futex - gil < PYTHON_GIL_SIZE;
	if (!waits && !(walk->is_sample &&
			(__u32)walk_word(walk, interpreter + layout->interpreter_collects)))
		return 0;
	/* The word after the last holder says whether that still has it. */
	bool is_held = (__u32)walk_word(walk, gil + layout->gil_holder + sizeof(__u64)) == 1;
	__u64 holder = is_held ? walk_word(walk, gil + layout->gil_holder) : 0;
	if (waits)
		walk->list.head.flags |= INTERPRETED_WAITS_FOR_LOCK;
	if (waits && holder && holder != walk->thread.state)
		walk->owner = python_tid_of(walk, holder);
	if (!waits && holder == walk->thread.state)
		walk->list.head.flags |= INTERPRETED_COLLECTS;
	return 0;
}

/* Copies the name of the code in code_words, or else its file. */
WALK_STEP int python_copy_text(struct frame_walk *walk, int is_file)
{
	enum {
		KIND = 7,
		COMPACT = 8,
		ASCII = 16
	};
	if (!walk)
		return false;
	const struct python_layout *layout = PYTHON_LAYOUT(walk);
	__u64 address =
		walk_field(walk->code_words, is_file ? layout->code_file : layout->code_name);
	if (!walk_struct(walk, walk->other_words, layout->text_ascii, address))
		return false;
	__u32 state =
		walk_field(walk->other_words, layout->text_state) >> layout->text_kind_bit % 32;
	__u64 size = walk_field(walk->other_words, layout->text_length) * (state & KIND);
	/* The text of a subclass of str lies elsewhere. */
	return walk_copy_text(walk, is_file ? CODE_FILE : CODE_NAME,
			      address + (state & ASCII ? layout->text_ascii : layout->text_wide),
			      state & COMPACT ? size : 0, state & KIND);
}

/* Fills in `code` from code_words, but for all of a long line table. */
WALK_STEP int python_copy_code(struct frame_walk *walk)
{
	if (!walk)
		return false;
	const struct python_layout *layout = PYTHON_LAYOUT(walk);
	struct record_code *code = &walk->code;
	__u64 lines = walk_field(walk->code_words, layout->code_lines);
	code->version = layout->minor;
	code->texts[CODE_OWNER].size = 0;
	code->first_line = walk_field(walk->code_words, layout->code_first_line);
	code->lines_size = walk_word(walk, lines + layout->bytes_size);
	code->key = record_mix(record_mix(walk->epoch, code->lines_size),
			       (__u64)code->first_line << 32 | code->version);
	if (!python_copy_text(walk, false) || !python_copy_text(walk, true) ||
	    !walk_hashed_bytes(walk, code->lines, code->lines_size, lines + layout->bytes_data))
		return false;
	code->key = record_key(code->key);
	return true;
}

WALK_INLINE bool python_read_code(struct frame_walk *walk, __u64 address)
{
	const struct python_layout *layout = PYTHON_LAYOUT(walk);
	return walk_struct(walk, walk->code_words, layout->code_size, address) &&
	       walk_field(walk->code_words, layout->object_type) ==
		       walk->interpreter.bias + walk->interpreter.python.code_type;
}

WALK_INLINE bool python_copy_whole_code(struct frame_walk *walk, __u64 address)
{
	const struct python_layout *layout = PYTHON_LAYOUT(walk);
	return python_read_code(walk, address) && python_copy_code(walk) &&
	       walk_copy(walk, walk->code.lines,
			 walk_at_most(walk->code.lines_size, CODE_LINES_SIZE),
			 walk_field(walk->code_words, layout->code_lines) + layout->bytes_data);
}

/* Returns the key of the code in code_words, or 0. */
WALK_INLINE __u64 python_code_key(struct frame_walk *walk, __u64 address)
{
	const struct python_layout *layout = PYTHON_LAYOUT(walk);
	const __u64 *words = walk->code_words;
	__u32 serial = layout->code_serial ? walk_field(words, layout->code_serial) : 0;
	__u64 stamp = record_mix(walk->interpreter.program + walk->epoch + walk->pid, address);
	stamp = record_mix(stamp + serial, walk_field(words, layout->code_name));
	stamp = record_mix(stamp + (__u32)walk_field(words, layout->code_first_line),
			   walk_field(words, layout->code_file) * 3 +
				   walk_field(words, layout->code_lines));
	__u64 none, key = walk_trusted_key(walk, stamp, &none);
	if (key || !python_copy_code(walk))
		return key;
	walk_note_key(walk, stamp, walk->code.key, 0, serial ? 0 : STAMP_TRUST_NS);
	return walk->code.key;
}

/*
 * Returns the key of the code of the frame in frame_words, or 0, and where its body begins. The
 * code is always read if it is the innermost or no function, as these are the likeliest to be new.
 */
WALK_INLINE __u64 python_key_of_frame(struct frame_walk *walk, __u64 code, __u64 *body)
{
	const struct python_layout *layout = PYTHON_LAYOUT(walk);
	__u64 stamp = record_mix(walk->interpreter.program - walk->epoch - walk->pid, code);
	bool may_trust = walk->list.head.number && !layout->frame_copy;
	__u64 key = may_trust ? walk_trusted_key(walk, stamp, body) : 0;
	if (key || !python_read_code(walk, code))
		return key;
	key = python_code_key(walk, code);
	*body = layout->code_body ? 2ULL * (__u32)walk_field(walk->code_words, layout->code_body)
				  : 0;
	if (key && may_trust &&
	    walk_field(walk->code_words, layout->code_flags) & PYTHON_IS_FUNCTION)
		walk_note_key(walk, stamp, key, *body, UNREAD_TRUST_NS);
	return key;
}

/* In bytes. It is negative in a frame that has not begun. */
WALK_INLINE __s64 python_position(struct frame_walk *walk, __u64 code)
{
	const struct python_layout *layout = PYTHON_LAYOUT(walk);
	__u64 position = walk_field(walk->frame_words, layout->frame_position);
	if (!layout->code_instructions)
		return (__s64)(__s32)position * (layout->minor == 10 ? 2 : 1);
	/* Without a GIL, each thread runs a copy of the code. The array begins with its length. */
	__u32 copy = layout->frame_copy ? walk_field(walk->frame_words, layout->frame_copy) : 0;
	__u64 copies = walk_field(walk->code_words, layout->code_copies);
	return (__s64)(position - (copy ? walk_word(walk, copies + (copy + 1ULL) * sizeof(__u64))
					: code + layout->code_instructions));
}

/* Adds the frame `next`, and moves on to its caller. Returns false if it makes no sense. */
WALK_STEP int python_frame_step(struct frame_walk *walk)
{
	if (!walk)
		return false;
	const struct python_layout *layout = PYTHON_LAYOUT(walk);
	const __u64 *words = walk->frame_words;
	if (layout->minor < 11
		    ? !walk_struct(walk, walk->frame_words, layout->frame_size, walk->next)
		    : !walk_stacked_frame(walk, layout->frame_size, walk->next))
		return false;
	__u8 role = layout->frame_role ? walk_field(words, layout->frame_role) : true;
	bool is_entry = layout->minor <= 11 ? role : role >= PYTHON_SHIM_OWNER;
	if (layout->minor <= 11 || !is_entry) {
		__u64 code = walk_field(words, layout->frame_code) & ~(__u64)PYTHON_TAG_BITS;
		__u64 body = 0, key = python_key_of_frame(walk, code, &body);
		if (!key)
			return false;
		__s64 position = python_position(walk, code);
		/* Python's own tracebacks leave out a frame that has not reached its body. */
		if (!layout->code_body || position >= (__s64)body)
			walk_add_frame(
				walk, code,
				(struct interpreted_frame){
					key, position >> 31 ? POSITION_UNKNOWN : position, false });
	}
	if (is_entry)
		walk_end_group(walk);
	walk->next = walk_field(words, layout->frame_caller);
	return true;
}

/* Sets `next` to the thread's innermost frame, if it has one. */
WALK_STEP int python_begin(struct frame_walk *walk)
{
	if (!walk)
		return false;
	__u64 frame = python_own_frame(walk, walk->thread.state);
	if (!frame && python_find_state(walk))
		frame = python_own_frame(walk, walk->thread.state);
	if (frame)
		python_note_activity(walk);
	walk->next = frame;
	return frame != 0;
}
