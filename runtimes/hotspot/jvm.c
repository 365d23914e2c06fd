#include "runtimes/hotspot/jvm.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

enum {
	MOST_ENTRIES = 4096,
	NAME_SIZE = 48,
	PAGE = 4096,
	FIRST_WITHOUT_ZERO_BYTES = 20,
};

/* Each has the names that it has had. A name with no field stands for the size of its type. */
static const struct {
	const char *names[3];
	bool is_optional;
} wanted[JVM_FIELDS] = {
	[AT_VERSION] = { { "Abstract_VM_Version._vm_major_version" }, false },
	[AT_HEAPS] = { { "CodeCache._heaps" }, false },
	[AT_INTERPRETER] = { { "AbstractInterpreter._code" }, false },
	[AT_CALL_STUB_RETURN] = { { "StubRoutines._call_stub_return_address" }, false },
	[ARRAY_LENGTH] = { { "GrowableArrayBase._len", "GenericGrowableArray._len" }, false },
	[ARRAY_DATA] = { { "GrowableArray<int>._data" }, false },
	[QUEUE_START] = { { "StubQueue._stub_buffer" }, false },
	[QUEUE_SIZE] = { { "StubQueue._buffer_limit" }, false },
	[HEAP_MEMORY] = { { "CodeHeap._memory" }, false },
	[HEAP_SEGMENTS] = { { "CodeHeap._segmap" }, false },
	[HEAP_SEGMENT_SHIFT] = { { "CodeHeap._log2_segment_size" }, false },
	[SPACE_LOW] = { { "VirtualSpace._low" }, false },
	[SPACE_HIGH] = { { "VirtualSpace._high" }, false },
	[SIZE_OF_BLOCK] = { { "HeapBlock." }, false },
	[BLOB_NAME] = { { "CodeBlob._name" }, false },
	[BLOB_FRAME_WORDS] = { { "CodeBlob._frame_size" }, false },
	[BLOB_FRAME_COMPLETE] = { { "CodeBlob._frame_complete_offset" }, false },
	[BLOB_CODE] = { { "CodeBlob._code_begin" }, true },
	[BLOB_CODE_OFFSET] = { { "CodeBlob._code_offset" }, true },
	[BLOB_DATA_OFFSET] = { { "CodeBlob._data_offset" }, true },
	[BLOB_MUTABLE_DATA] = { { "CodeBlob._mutable_data" }, true },
	[BLOB_RELOCATION_SIZE] = { { "CodeBlob._relocation_size" }, true },
	[COMPILED_METHOD] = { { "nmethod._method", "CompiledMethod._method" }, false },
	[COMPILED_ID] = { { "nmethod._compile_id" }, false },
	[COMPILED_ORIGINAL_PC] = { { "nmethod._orig_pc_offset" }, false },
	[COMPILED_IMMUTABLE_DATA] = { { "nmethod._immutable_data" }, true },
	[COMPILED_METADATA_OFFSET] = { { "nmethod._metadata_offset" }, true },
	[COMPILED_SCOPES] = { { "CompiledMethod._scopes_data_begin" }, true },
	[COMPILED_SCOPES_OFFSET] = { { "nmethod._scopes_data_offset" }, true },
	[COMPILED_POINTS_OFFSET] = { { "nmethod._scopes_pcs_offset" }, false },
	[COMPILED_POINTS_END] = { { "nmethod._dependencies_offset" }, true },
	[SIZE_OF_POINT] = { { "PcDesc." }, false },
	[POINT_PC] = { { "PcDesc._pc_offset" }, false },
	[POINT_SCOPE] = { { "PcDesc._scope_decode_offset" }, false },
	[METHOD_CONSTANT_PART] = { { "Method._constMethod" }, false },
	[SIZE_OF_CONSTANT_PART] = { { "ConstMethod." }, false },
	[CONSTANT_POOL] = { { "ConstMethod._constants" }, false },
	[CONSTANT_FLAGS] = { { "ConstMethod._flags", "ConstMethod._flags._flags" }, false },
	[CONSTANT_CODE_SIZE] = { { "ConstMethod._code_size" }, false },
	[CONSTANT_NAME] = { { "ConstMethod._name_index" }, false },
	[SIZE_OF_POOL] = { { "ConstantPool." }, false },
	[POOL_CLASS] = { { "ConstantPool._pool_holder" }, false },
	[POOL_SOURCE] = { { "ConstantPool._source_file_name_index" }, true },
	[CLASS_NAME] = { { "Klass._name" }, false },
	[CLASS_SOURCE] = { { "InstanceKlass._source_file_name_index" }, true },
	[SYMBOL_LENGTH] = { { "Symbol._length" }, false },
	[SYMBOL_TEXT] = { { "Symbol._body", "Symbol._body[0]" }, false },
	[AT_THREAD_LIST] = { { "ThreadsSMRSupport._java_thread_list" }, true },
	[AT_FIRST_THREAD] = { { "Threads._thread_list" }, true },
	[AT_OOP_BASE] = { { "CompressedOops._base", "CompressedOops._narrow_oop._base",
			    "Universe._narrow_oop._base" },
			  true },
	[AT_OOP_SHIFT] = { { "CompressedOops._shift", "CompressedOops._narrow_oop._shift",
			     "Universe._narrow_oop._shift" },
			   true },
	[LIST_LENGTH] = { { "ThreadsList._length" }, true },
	[LIST_THREADS] = { { "ThreadsList._threads" }, true },
	[THREAD_NEXT] = { { "JavaThread._next" }, true },
	[THREAD_SYSTEM] = { { "JavaThread._osthread", "Thread._osthread" }, true },
	[THREAD_OBJECT] = { { "JavaThread._threadObj" }, true },
	[THREAD_MONITOR] = { { "JavaThread._current_pending_monitor",
			       "Thread._current_pending_monitor" },
			     true },
	[THREAD_OWNER_ID] = { { "JavaThread._monitor_owner_id" }, true },
	[THREAD_STACK_BASE] = { { "JavaThread._stack_base", "Thread._stack_base" }, true },
	[THREAD_STACK_SIZE] = { { "JavaThread._stack_size", "Thread._stack_size" }, true },
	[THREAD_LOCK_STACK] = { { "JavaThread._lock_stack" }, true },
	[LOCK_STACK_TOP] = { { "LockStack._top" }, true },
	[LOCK_STACK_BASE] = { { "LockStack._base[0]" }, true },
	[SYSTEM_TID] = { { "OSThread._thread_id" }, true },
	[MONITOR_OWNER] = { { "ObjectMonitor._owner" }, true },
	[MONITOR_OBJECT] = { { "ObjectMonitor._object" }, true },
};

struct struct_entry {
	uint64_t type, field, field_type;
	uint32_t is_static;
	uint64_t offset, address;
};

struct type_entry {
	uint64_t type, parent;
	uint32_t kinds[3];
	uint64_t size;
};

size_t jvm_read_some(const struct jvm *jvm, void *to, size_t size, uint64_t address)
{
	size_t have = 0;
	for (size_t part; have < size; have += part) {
		part = MIN(size - have, PAGE - (address + have) % PAGE);
		if (!jvm->memory.read(jvm->memory.context, (char *)to + have, part, address + have))
			break;
	}
	return have;
}

static void take_entry(struct jvm *jvm, uint64_t type_name, uint64_t field_name, uint64_t value)
{
	char type[NAME_SIZE] = "", field[NAME_SIZE] = "", name[2 * NAME_SIZE];
	jvm_read_some(jvm, type, sizeof(type) - 1, type_name);
	jvm_read_some(jvm, field, field_name ? sizeof(field) - 1 : 0, field_name);
	snprintf(name, sizeof(name), "%s.%s", type, field);
	for (size_t i = 0; i < JVM_FIELDS; i++)
		for (size_t j = 0; j < ARRAY_SIZE(wanted[i].names) && wanted[i].names[j]; j++)
			if (strcmp(name, wanted[i].names[j]) == 0)
				jvm->fields[i] = value;
}

bool jvm_read_tables(struct jvm *jvm, uint64_t structs, uint64_t types)
{
	memset(jvm->fields, 0xff, sizeof(jvm->fields));
	structs = jvm_word(jvm, structs);
	types = jvm_word(jvm, types);
	struct struct_entry field;
	for (size_t i = 0; i < MOST_ENTRIES &&
			   jvm->memory.read(jvm->memory.context, &field, sizeof(field),
					    structs + i * sizeof(field)) &&
			   field.type;
	     i++)
		take_entry(jvm, field.type, field.field,
			   field.is_static ? field.address : field.offset);
	struct type_entry type;
	for (size_t i = 0;
	     i < MOST_ENTRIES &&
	     jvm->memory.read(jvm->memory.context, &type, sizeof(type), types + i * sizeof(type)) &&
	     type.type;
	     i++)
		take_entry(jvm, type.type, 0, type.size);
	jvm->version = jvm_number(jvm, 0, AT_VERSION, sizeof(int));
	for (size_t i = 0; i < JVM_FIELDS; i++)
		if (!jvm_has(jvm, i) && !wanted[i].is_optional)
			return false;
	return true;
}

/* Each byte but the last is one of the 64 highest, and the next counts 64 times as much. */
uint32_t jvm_stream_next(const struct jvm *jvm, struct jvm_stream *stream)
{
	uint32_t sum = 0, least = jvm->version >= FIRST_WITHOUT_ZERO_BYTES;
	for (unsigned shift = 0; shift <= 24 && stream->at < stream->end; shift += 6) {
		uint32_t byte = *stream->at++;
		sum += (byte - least) << shift;
		if (byte < 256 - 64)
			break;
	}
	return sum;
}
