#include "runtimes/hotspot/code_cache.h"

#include <string.h>

#include "base/alloc.h"

enum {
	FREE_SEGMENT = 0xff,
	MOST_HOPS = 4096,
	MOST_POINTS = 1 << 20,
	SCOPE_SIZE = 15,
	LARGEST_FRAME_WORDS = 1 << 16,
};

bool code_cache_is_interpreter(struct jvm *jvm, uint64_t pc)
{
	/* Its size is not final until it has been made, which a pc in it proves. */
	if (!jvm->interpreter_size) {
		uint64_t queue = jvm_pointer(jvm, 0, AT_INTERPRETER);
		uint64_t start = queue ? jvm_pointer(jvm, queue, QUEUE_START) : 0;
		uint64_t size = start ? jvm_number(jvm, queue, QUEUE_SIZE, sizeof(int)) : 0;
		if (pc - start >= size)
			return false;
		jvm->interpreter = start;
		jvm->interpreter_size = size;
	}
	return pc - jvm->interpreter < jvm->interpreter_size;
}

bool code_cache_is_call_stub_return(struct jvm *jvm, uint64_t pc)
{
	jvm->call_stub_return = jvm->call_stub_return ?: jvm_pointer(jvm, 0, AT_CALL_STUB_RETURN);
	return pc == jvm->call_stub_return;
}

static void find_heaps(struct jvm *jvm)
{
	uint64_t list = jvm_pointer(jvm, 0, AT_HEAPS), items = jvm_pointer(jvm, list, ARRAY_DATA);
	uint64_t count = MIN(jvm_number(jvm, list, ARRAY_LENGTH, sizeof(int)), MOST_CODE_HEAPS);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t heap = jvm_word(jvm, items + i * sizeof(uint64_t));
		jvm->heaps[i] = (struct code_heap){
			heap, jvm_pointer(jvm, heap + jvm->fields[HEAP_MEMORY], SPACE_LOW),
			jvm_pointer(jvm, heap + jvm->fields[HEAP_SEGMENTS], SPACE_LOW),
			jvm_number(jvm, heap, HEAP_SEGMENT_SHIFT, 1) % 32
		};
	}
}

static const struct code_heap *heap_of(const struct jvm *jvm, uint64_t pc)
{
	const struct code_heap *best = NULL;
	for (const struct code_heap *heap = jvm->heaps; heap < jvm->heaps + MOST_CODE_HEAPS; heap++)
		if (heap->start && heap->start <= pc && (!best || heap->start > best->start))
			best = heap;
	return best && pc < jvm_pointer(jvm, best->address + jvm->fields[HEAP_MEMORY], SPACE_HIGH)
		       ? best
		       : NULL;
}

/* Each segment of a heap has a byte that says how far to go back towards the start of its block. */
static uint64_t find_blob(struct jvm *jvm, uint64_t pc)
{
	const struct code_heap *heap = heap_of(jvm, pc);
	if (!heap) {
		find_heaps(jvm);
		heap = heap_of(jvm, pc);
	}
	uint64_t segment = heap ? (pc - heap->start) >> heap->segment_shift : 0;
	for (int hops = 0; heap && hops < MOST_HOPS; hops++) {
		uint64_t back = process_memory_number(&jvm->memory, heap->segments + segment, 1);
		if (back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->start + (segment << heap->segment_shift) +
			       jvm->fields[SIZE_OF_BLOCK];
		segment -= back;
	}
	return 0;
}

/* Where a compiled method keeps its debug information. A point ties a pc to a chain of scopes. */
struct debug_tables {
	uint64_t points, point_count, scopes, metadata;
};

static uint64_t offset_in(const struct jvm *jvm, uint64_t blob, enum jvm_field field)
{
	return jvm_number(jvm, blob, field, sizeof(int));
}

/* From 23 the tables that never change lie outside the blob, and from 25 the metadata does too. */
static struct debug_tables find_tables(const struct jvm *jvm, uint64_t blob)
{
	bool is_outside = jvm_has(jvm, COMPILED_IMMUTABLE_DATA);
	uint64_t base = is_outside ? jvm_pointer(jvm, blob, COMPILED_IMMUTABLE_DATA) : blob;
	struct debug_tables tables = {
		.points = base + offset_in(jvm, blob, COMPILED_POINTS_OFFSET),
		.scopes = jvm_pointer(jvm, blob, COMPILED_SCOPES)
				  ?: base + offset_in(jvm, blob, COMPILED_SCOPES_OFFSET),
	};
	uint64_t end =
		is_outside ? tables.scopes : blob + offset_in(jvm, blob, COMPILED_POINTS_END);
	tables.point_count =
		MIN((end - tables.points) / MAX(jvm->fields[SIZE_OF_POINT], 1), MOST_POINTS);
	if (!is_outside)
		tables.metadata = blob + offset_in(jvm, blob, COMPILED_METADATA_OFFSET);
	else if (jvm_has(jvm, BLOB_MUTABLE_DATA))
		tables.metadata = jvm_pointer(jvm, blob, BLOB_MUTABLE_DATA) +
				  offset_in(jvm, blob, BLOB_RELOCATION_SIZE);
	else
		tables.metadata = blob + offset_in(jvm, blob, BLOB_DATA_OFFSET) +
				  jvm_number(jvm, blob, COMPILED_METADATA_OFFSET, 2);
	return tables;
}

static int32_t point_field(const struct jvm *jvm, const struct debug_tables *tables, uint64_t point,
			   enum jvm_field field)
{
	return point < tables->point_count
		       ? (int32_t)offset_in(
				 jvm, tables->points + point * jvm->fields[SIZE_OF_POINT], field)
		       : 0;
}

/* A scope begins with its caller's place, its method's number, and its index in the bytecode
 * plus 1. */
static uint32_t read_scopes(const struct jvm *jvm, const struct debug_tables *tables,
			    uint64_t point, struct java_scope *scopes)
{
	uint32_t count = 0;
	for (uint32_t at = point_field(jvm, tables, point, POINT_SCOPE);
	     at && count < MOST_INLINED;) {
		uint8_t bytes[SCOPE_SIZE];
		struct jvm_stream stream = { bytes, bytes + jvm_read_some(jvm, bytes, sizeof(bytes),
									  tables->scopes + at) };
		at = jvm_stream_next(jvm, &stream);
		uint64_t number = jvm_stream_next(jvm, &stream);
		scopes[count].method =
			jvm_word(jvm, tables->metadata + (number - 1) * sizeof(uint64_t));
		scopes[count++].index = jvm_stream_next(jvm, &stream) - 1;
	}
	return count;
}

/* Between two points, only the callers on which both agree are sure. */
static void keep_common_scopes(struct code_place *place, const struct java_scope *other,
			       uint32_t other_count)
{
	struct java_scope *own = place->scopes + place->scope_count;
	other += other_count;
	uint32_t kept = 0;
	while (kept < MIN(place->scope_count, other_count) && own[-1].method == other[-1].method) {
		kept++;
		if ((--own)->index != (--other)->index) {
			own->index = NO_BYTECODE;
			break;
		}
	}
	memmove(place->scopes, own, kept * sizeof(*own));
	place->scope_count = kept;
}

static void find_scopes(const struct jvm *jvm, uint64_t blob, uint64_t pc, struct code_place *place)
{
	struct debug_tables tables = find_tables(jvm, blob);
	int64_t offset = (int64_t)(pc - place->code);
	uint64_t low = 0, high = tables.point_count;
	while (low < high) {
		uint64_t middle = (low + high) / 2;
		if (point_field(jvm, &tables, middle, POINT_PC) < offset)
			low = middle + 1;
		else
			high = middle;
	}
	place->is_call = point_field(jvm, &tables, low, POINT_PC) == offset && offset;
	place->scope_count = read_scopes(jvm, &tables, low, place->scopes);
	struct java_scope before[MOST_INLINED];
	if (!place->is_call)
		keep_common_scopes(place, before, read_scopes(jvm, &tables, low - 1, before));
}

/* Returns a number that tells this code from other code at the same place, or 0 if there is none.
 */
static uint64_t read_place(struct jvm *jvm, uint64_t pc, struct code_place *place)
{
	uint64_t blob = find_blob(jvm, pc);
	char name[16] = "";
	if (!blob || !jvm_read_some(jvm, name, sizeof(name) - 1, jvm_pointer(jvm, blob, BLOB_NAME)))
		return 0;
	place->code =
		jvm_pointer(jvm, blob, BLOB_CODE) ?: blob + offset_in(jvm, blob, BLOB_CODE_OFFSET);
	uint64_t words = offset_in(jvm, blob, BLOB_FRAME_WORDS);
	int16_t built = (int16_t)jvm_number(jvm, blob, BLOB_FRAME_COMPLETE, sizeof(built));
	place->frame_size = words < LARGEST_FRAME_WORDS ? words * MACHINE_WORD : 0;
	place->frame_built = built < 0 ? 0 : place->code + built;
	place->is_compiled = strcmp(name, "nmethod") == 0;
	if (!place->is_compiled && strcmp(name, "native nmethod") != 0)
		return blob;
	if (place->is_compiled) {
		place->original_pc = offset_in(jvm, blob, COMPILED_ORIGINAL_PC);
		find_scopes(jvm, blob, pc, place);
	}
	if (!place->scope_count)
		place->scopes[place->scope_count++] =
			(struct java_scope){ jvm_pointer(jvm, blob, COMPILED_METHOD), NO_BYTECODE };
	return blob + (offset_in(jvm, blob, COMPILED_ID) << 32);
}

const struct code_place *code_cache_place(struct jvm *jvm, uint64_t pc, uint64_t now_ns)
{
	struct code_place *known = map_get_pointer(&jvm->places, pc);
	if (known && now_ns < known->trust.until_ns)
		return known;
	AUTO_FREE struct code_place *read =
		xcalloc(1, sizeof(*read) + MOST_INLINED * sizeof(*read->scopes));
	uint64_t hash = read_place(jvm, pc, read);
	/* Once the process has gone, what was known is the best there is. */
	if (!hash)
		return jvm_number(jvm, 0, AT_VERSION, sizeof(int)) ? NULL : known;
	if (known)
		read->trust = known->trust;
	trust_renew(&read->trust, hash, now_ns);
	free(known);
	return map_slot(&jvm->places, pc)->pointer =
		       xmemdup(read, sizeof(*read) + read->scope_count * sizeof(*read->scopes));
}

void code_cache_forget(struct jvm *jvm)
{
	map_foreach (entry, &jvm->places)
		free(entry->pointer);
	map_deinit(&jvm->places);
}
