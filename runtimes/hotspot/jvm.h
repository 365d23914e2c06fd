/*
 * One running HotSpot. It describes its own structs in tables that it exports for debuggers, and
 * this has the offsets and addresses that we take from those.
 */
#pragma once

#include "base/map.h"
#include "runtimes/virtual_machine.h"

/* A field that this version lacks is ABSENT. */
#define ABSENT UINT64_MAX

/* Each has a row in jvm.c. Those that begin with AT are addresses, and SIZE are sizes. */
enum jvm_field {
	AT_VERSION,
	AT_HEAPS,
	AT_INTERPRETER,
	AT_CALL_STUB_RETURN,
	ARRAY_LENGTH,
	ARRAY_DATA,
	QUEUE_START,
	QUEUE_SIZE,
	HEAP_MEMORY,
	HEAP_SEGMENTS,
	HEAP_SEGMENT_SHIFT,
	SPACE_LOW,
	SPACE_HIGH,
	SIZE_OF_BLOCK,
	BLOB_NAME,
	BLOB_FRAME_WORDS,
	BLOB_FRAME_COMPLETE,
	BLOB_CODE,
	BLOB_CODE_OFFSET,
	BLOB_DATA_OFFSET,
	BLOB_MUTABLE_DATA,
	BLOB_RELOCATION_SIZE,
	COMPILED_METHOD,
	COMPILED_ID,
	COMPILED_ORIGINAL_PC,
	COMPILED_IMMUTABLE_DATA,
	COMPILED_METADATA_OFFSET,
	COMPILED_SCOPES,
	COMPILED_SCOPES_OFFSET,
	COMPILED_POINTS_OFFSET,
	COMPILED_POINTS_END,
	SIZE_OF_POINT,
	POINT_PC,
	POINT_SCOPE,
	METHOD_CONSTANT_PART,
	SIZE_OF_CONSTANT_PART,
	CONSTANT_POOL,
	CONSTANT_FLAGS,
	CONSTANT_CODE_SIZE,
	CONSTANT_NAME,
	SIZE_OF_POOL,
	POOL_CLASS,
	POOL_SOURCE,
	CLASS_NAME,
	CLASS_SOURCE,
	SYMBOL_LENGTH,
	SYMBOL_TEXT,
	AT_THREAD_LIST,
	AT_FIRST_THREAD,
	AT_OOP_BASE,
	AT_OOP_SHIFT,
	LIST_LENGTH,
	LIST_THREADS,
	THREAD_NEXT,
	THREAD_SYSTEM,
	THREAD_OBJECT,
	THREAD_MONITOR,
	THREAD_OWNER_ID,
	THREAD_STACK_BASE,
	THREAD_STACK_SIZE,
	THREAD_LOCK_STACK,
	LOCK_STACK_TOP,
	LOCK_STACK_BASE,
	SYSTEM_TID,
	MONITOR_OWNER,
	MONITOR_OBJECT,
	JVM_FIELDS
};

enum {
	MOST_CODE_HEAPS = 4
};

struct code_heap {
	uint64_t address, start, segments;
	unsigned segment_shift;
};

struct jvm {
	struct process_memory memory;
	uint64_t fields[JVM_FIELDS];
	unsigned version; /* as 17 */

	/* These are found when they are first needed, since the JVM may still be starting. */
	struct code_heap heaps[MOST_CODE_HEAPS];
	uint64_t interpreter, interpreter_size, call_stub_return;
	struct map methods, places; /* of methods.c and code_cache.c, by address */
};

/* The arguments are the addresses of gHotSpotVMStructs and gHotSpotVMTypes. */
bool jvm_read_tables(struct jvm *jvm, uint64_t structs, uint64_t types);

static inline bool jvm_has(const struct jvm *jvm, enum jvm_field field)
{
	return jvm->fields[field] != ABSENT;
}

/* A field of the struct at `base`, or a static one if that is 0. It is 0 if it cannot be read. */
static inline uint64_t jvm_number(const struct jvm *jvm, uint64_t base, enum jvm_field field,
				  size_t size)
{
	return jvm_has(jvm, field)
		       ? process_memory_number(&jvm->memory, base + jvm->fields[field], size)
		       : 0;
}

static inline uint64_t jvm_pointer(const struct jvm *jvm, uint64_t base, enum jvm_field field)
{
	return jvm_number(jvm, base, field, sizeof(uint64_t));
}

static inline uint64_t jvm_word(const struct jvm *jvm, uint64_t address)
{
	return process_memory_number(&jvm->memory, address, sizeof(uint64_t));
}

/* Reads up to `size` bytes, and stops at a page that cannot be read. Returns how many it has. */
size_t jvm_read_some(const struct jvm *jvm, void *to, size_t size, uint64_t address);

/* Numbers as HotSpot packs them in its debug information. Past the end they are 0. */
struct jvm_stream {
	const uint8_t *at, *end;
};

uint32_t jvm_stream_next(const struct jvm *jvm, struct jvm_stream *stream);
