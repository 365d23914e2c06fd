/* Follows PHP's frames. It has one thread of PHP code, whose innermost frame a global points to. */
#pragma once

#include "bpf/runtimes/frame_walk.h"

/* scripts/runtimes/php-layout checks that these hold for a version. */
enum {
	PHP_FRAME_INSTRUCTION = 0,
	PHP_FRAME_FUNCTION = 24,
	PHP_FRAME_FLAGS = 40,
	PHP_FRAME_CALLER = 48,
	PHP_FRAME_SIZE = 56,
	PHP_CALLED_FROM_NATIVE = 1 << 17,
	PHP_FUNCTION_NAME = 8,
	PHP_FUNCTION_CLASS = 16,
	PHP_BUILT_IN = 1, /* as the first byte of a function */
	PHP_CLASS_NAME = 8,
	PHP_INSTRUCTION_LINE = 24,
	PHP_STRING_TYPE = 4,
	PHP_STRING_SIZE = 16,
	PHP_STRING_TEXT = 24,
	PHP_IS_STRING = 6,
};

/* Copies the string at `address`, or none if that is 0, into one of the texts of `code`. */
WALK_STEP int php_copy_text(struct frame_walk *walk, __u32 which, __u64 address)
{
	if (!walk ||
	    (address && (!walk_struct(walk, walk->other_words, PHP_STRING_TEXT, address) ||
			 (walk_field(walk->other_words, PHP_STRING_TYPE) & 15) != PHP_IS_STRING)))
		return false;
	return walk_copy_text(walk, which, address + PHP_STRING_TEXT,
			      address ? walk_field(walk->other_words, PHP_STRING_SIZE) : 0, 0);
}

/* Fills in `code`. A built-in function has no file, and the top level of a script has no name. */
WALK_STEP int php_copy_code(struct frame_walk *walk, __u64 function)
{
	if (!walk ||
	    !walk_struct(walk, walk->code_words, PHP_FUNCTION_CLASS + sizeof(__u64), function))
		return false;
	const __u64 *words = walk->code_words;
	__u64 name = walk_field(words, PHP_FUNCTION_NAME),
	      class = name ? walk_field(words, PHP_FUNCTION_CLASS) : 0;
	bool is_built_in = (__u8)words[0] == PHP_BUILT_IN;
	__u64 file =
		is_built_in ? 0 : walk_word(walk, function + walk->interpreter.php.function_file);
	walk->code.key = walk->epoch + INTERPRETER_PHP;
	walk->code.lines_size = 0;
	if (!(is_built_in ? name : file) || !php_copy_text(walk, CODE_NAME, name) ||
	    !php_copy_text(walk, CODE_FILE, file) ||
	    !php_copy_text(walk, CODE_OWNER, class ? walk_word(walk, class + PHP_CLASS_NAME) : 0))
		return false;
	walk->code.key = record_key(walk->code.key);
	return true;
}

/*
 * Adds the frame `next`, and moves on to its caller. A position is a line, and 0 for a built-in
 * function. Without OPcache each request compiles its code anew, at the same addresses, so the top
 * level and the innermost of the user's functions are always read.
 */
WALK_STEP int php_frame_step(struct frame_walk *walk)
{
	if (!walk || !walk_stacked_frame(walk, PHP_FRAME_SIZE, walk->next))
		return false;
	const __u64 *words = walk->frame_words;
	__u64 function = walk_field(words, PHP_FRAME_FUNCTION),
	      instruction = walk_field(words, PHP_FRAME_INSTRUCTION);
	if (function) {
		__u64 stamp = record_mix(
			record_mix(walk->interpreter.program - walk->epoch - walk->pid, function),
			instruction);
		__u64 line = 0, key = walk_trusted_key(walk, stamp, &line);
		if (!key || (line && !walk->outer)) {
			if (!php_copy_code(walk, function))
				return false;
			key = walk->code.key;
			line = walk->code.texts[CODE_FILE].size
				       ? (__u32)walk_word(walk, instruction + PHP_INSTRUCTION_LINE)
				       : 0;
			if (walk->code.texts[CODE_NAME].size)
				walk_note_key(walk, stamp, key, line, UNREAD_TRUST_NS);
		}
		walk->outer |= line; /* One of the user's functions has been seen. */
		walk_add_frame(
			walk, function,
			(struct interpreted_frame){ key, line,
						    line && walk_field(words, PHP_FRAME_FLAGS) &
								    PHP_CALLED_FROM_NATIVE });
	}
	walk->next = walk_field(words, PHP_FRAME_CALLER);
	return true;
}

/* Other threads are those of extensions, and run no PHP code. */
WALK_INLINE bool php_begin(struct frame_walk *walk)
{
	walk->outer = 0;
	walk->next = walk->is_first_thread
			     ? walk_word(walk, walk->interpreter.bias +
						       walk->interpreter.php.innermost_frame)
			     : 0;
	return walk->next;
}
