/*
 * An interpreter keeps its frames outside the thread's stack. This has what is known of one, and
 * the messages that tell of its frames. docs/runtimes.md says how they are used.
 */
#pragma once

#include "bpf/record/record.h"

enum {
	INTERPRETER_SLOTS = 1024,
	INTERPRETER_PROBES = 4, /* A program is in one of this many slots in a row. */
	INTERPRETED_DEPTH = 256,
	CODE_TEXT_SIZE = 256,
	CODE_LINES_SIZE = 16384,
};

#define POSITION_UNKNOWN (~0U)

/* Each is also its runtime's `interpreter->kind`. */
enum interpreter_kind {
	INTERPRETER_NONE,
	INTERPRETER_PYTHON,
	INTERPRETER_PHP,
	INTERPRETER_RUBY,
	INTERPRETER_HOTSPOT, /* BPF never hears of this one, or of the next. */
	INTERPRETER_V8,
};

/* Offsets in CPython's structs. Where a version lacks a field, its offset is 0. */
struct python_layout {
	__u16 minor;
	__u16 first_interpreter, gil; /* in _PyRuntime */
	__u16 gil_holder;
	__u16 interpreter_next, interpreter_states, interpreter_gil, interpreter_collects;
	__u16 state_next, state_interpreter, state_pthread, state_tid, state_frame, state_size;
	__u16 cframe_frame;
	__u16 frame_code, frame_caller, frame_position, frame_role, frame_copy, frame_size;
	__u16 object_type;
	__u16 code_name, code_file, code_lines, code_first_line, code_serial, code_body;
	__u16 code_flags, code_copies, code_instructions, code_size;
	__u16 text_length, text_state, text_kind_bit, text_ascii, text_wide;
	__u16 bytes_size, bytes_data;
};

struct python_interpreter {
	__u64 runtime, code_type; /* _PyRuntime and PyCode_Type */
	struct python_layout layout;
};

struct php_interpreter {
	__u64 innermost_frame; /* the address of the pointer to it */
	__u64 function_file;   /* an offset */
};

struct ruby_layout {
	__u16 frame_size;
	__u16 body_path, body_lines; /* offsets in the body of an instruction sequence */
	__u16 has_length_in_flags;   /* of a short string */
	/* Before 3.3: where a thread keeps its pthread, perhaps through a struct of its own. */
	__u16 thread_native, thread_pthread;
};

/* The `lines` of Ruby's code have this much room for its index, and then its entries. */
enum {
	RUBY_INDEX_SIZE = 4096,
	RUBY_LINE_ENTRY_SIZE = 12,
};

/* Addresses in it are the file's own. */
struct interpreter {
	__u64 program; /* as record_program_key() gives it, or 0 for a free slot */
	__u64 bias;    /* from the file's addresses to the process's */
	__u64 kind;
	union {
		struct python_interpreter python;
		struct php_interpreter php;
		struct ruby_layout ruby;
	};
};

enum code_text_kind {
	CODE_NAME,
	CODE_FILE,
	CODE_OWNER, /* its class, if the name does not say */
	CODE_TEXTS
};

struct code_text {
	__u32 size;  /* in bytes */
	__u32 width; /* of a character: 1 for Latin-1, 2 or 4. It is 0 for plain bytes. */
	__u64 words[CODE_TEXT_SIZE / 8 + 1];
};

/*
 * Says what the key of one function's code stands for. head.flags is its enum interpreter_kind. A
 * name that is too long has lost its end, and a file its beginning.
 */
struct record_code {
	struct record_head head;
	__u64 key;
	__u32 first_line;
	__u32 version; /* of the interpreter, which decides the format of `lines` */
	struct code_text texts[CODE_TEXTS];
	__u64 lines_size;
	__u64 lines[CODE_LINES_SIZE / 8 + 1]; /* The message ends with those in use. */
};

struct interpreted_frame {
	__u64 code;
	__u32 position; /* in its bytecode, or POSITION_UNKNOWN */
	__u32 is_entry; /* Native code called it. */
};

enum {
	INTERPRETED_CUT = 1,            /* The outermost frames are missing. */
	INTERPRETED_WAITS_FOR_LOCK = 2, /* for the one that lets a thread interpret */
	INTERPRETED_COLLECTS = 4,       /* The thread is collecting garbage. */
};

/*
 * Says what the key of a list of frames stands for. head.number counts them, innermost first;
 * head.flags has the INTERPRETED_ flags, and head.state the enum interpreter_kind.
 */
struct record_interpreted {
	struct record_head head;
	__u64 key;
	struct interpreted_frame frames[INTERPRETED_DEPTH];
};
