/* Reads objects in the heap of one running V8, which is built without compressed pointers. */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "runtimes/virtual_machine.h"

/* Offsets of fields, and numbers of types, as the `v8dbg_` constants of a release give them. */
struct v8_layout {
	uint16_t major, minor;
	uint16_t function_shared, shared_name, shared_script;
	uint16_t bytecode_positions, bytecode_data;
	uint16_t code_data, code_positions;
	uint16_t data_literals, data_shared, data_inlined; /* indexes in deoptimization data */
	uint16_t bytecode_type, code_type, instructions_type, shared_type, script_type, scope_type;
};

enum {
	V8_BYTECODES = 256,
	V8_FIRST_NON_STRING = 0x80,
	V8_NO_TYPE = 0xffff,
	V8_ARRAY_DATA = 16,
};

struct v8_heap {
	struct process_memory memory;
	const struct v8_layout *layout;
	uint64_t version_address; /* It can be read for as long as the process lives. */
	uint8_t bytecode_sizes[3][V8_BYTECODES]; /* by width of operands; all 0 if they are not
						    known */
	uint64_t instructions_map;
	size_t line_count;                     /* of all the scripts that are remembered */
	struct map functions, scripts, places; /* of functions.c and code.c, by address */
};

/* A reference to an object has its lowest bit set, and a weak one the next too. */
static inline uint64_t v8_field(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	return object & 1 ? process_memory_number(&heap->memory, (object & ~3ULL) + offset,
						  sizeof(uint64_t))
			  : 0;
}

static inline int32_t v8_small_integer(uint64_t word)
{
	return (int32_t)(word >> 32);
}

static inline uint64_t v8_element(const struct v8_heap *heap, uint64_t array, uint32_t index)
{
	return index < (uint32_t)v8_small_integer(v8_field(heap, array, 8))
		       ? v8_field(heap, array, V8_ARRAY_DATA + index * 8ULL)
		       : 0;
}

static inline bool v8_has_ended(const struct v8_heap *heap)
{
	return !process_memory_number(&heap->memory, heap->version_address, sizeof(int));
}

uint16_t v8_type_of(const struct v8_heap *heap, uint64_t object);
/* Replaces `out` by the bytes of a byte array, or of bytecode, which begin at `data`. */
void v8_read_bytes(const struct v8_heap *heap, uint64_t array, uint64_t data, struct buf *out);
/* Replaces `out` by up to `most` characters of a string, each as a uint16_t. */
void v8_read_string(const struct v8_heap *heap, uint64_t string, size_t most, struct buf *out);
