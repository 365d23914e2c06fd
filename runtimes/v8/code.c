#include "runtimes/v8/code.h"

#include "base/alloc.h"
#include "base/cursor.h"

enum {
	SHARED_CODE = 8,
	WRAPPED_SHARED = 8,
	CODE_FIRST_INSTRUCTION = 40,
	OLD_HEADER_SIZE = 128, /* Before V8 11, the instructions follow the Code object itself. */
	LARGEST_CODE_SIZE = 2 << 20,
	PAGE_WORDS = 512,
	INLINING_SIZE = 16,
	DATA_INLINED_COUNT = 1,
	FIRST_WITH_TWO_FLAGS = 14,
};

/* A source position has a character and an inlining, each plus 1, above a bit that we ignore. */
static uint32_t character_of(uint64_t position)
{
	return (position >> 1 & 0x3fffffff) - 1;
}

static uint32_t inlining_of(uint64_t position)
{
	return (position >> 31 & 0xffff) - 1;
}

static int64_t next_signed(struct cursor *table)
{
	uint64_t folded = cursor_varint(table);
	return (int64_t)(folded >> 1 ^ -(folded & 1));
}

/* The table has changes of offset and of position. The former has flags in its lowest bits.
 */
static uint64_t find_position(const struct v8_heap *heap, uint64_t array, uint64_t offset)
{
	CLEANUP(buf_deinit) struct buf bytes = { 0 };
	v8_read_bytes(heap, array, V8_ARRAY_DATA, &bytes);
	struct cursor table = cursor_over(bytes.data, bytes.size);
	uint64_t position = 0;
	for (uint64_t next = 0; cursor_left(&table);) {
		next += cursor_varint(&table) >>
			(heap->layout->major < FIRST_WITH_TWO_FLAGS ? 1 : 2);
		if (next > offset + 1)
			break;
		position += next_signed(&table);
	}
	return position;
}

/* Where a function has been given baseline code, that leads on to its bytecode. */
static bool has_bytecode(const struct v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
	uint64_t code = v8_field(heap, shared, SHARED_CODE);
	return v8_type_of(heap, shared) == heap->layout->shared_type &&
	       (code == bytecode || v8_field(heap, code, heap->layout->code_data) == bytecode);
}

/* `offset` is UINT64_MAX if it is not known. `known` is what was found here before, or NULL. */
static void read_bytecode(const struct v8_heap *heap, uint64_t bytecode, uint64_t offset,
			  uint64_t function, const struct v8_place *known, struct v8_place *place)
{
	uint64_t shared = known && known->count ? known->scopes[0].shared : 0;
	if (!has_bytecode(heap, shared, bytecode))
		shared = v8_field(heap, function, heap->layout->function_shared);
	uint64_t table = offset == UINT64_MAX
				 ? 0
				 : v8_field(heap, bytecode, heap->layout->bytecode_positions);
	place->scopes[place->count++] =
		(struct v8_scope){ has_bytecode(heap, shared, bytecode) ? shared : 0,
				   character_of(find_position(heap, table, offset)) };
}

/* The table has the size of the code for the entry, and then for each bytecode in turn. */
static uint64_t offset_in_baseline(const struct v8_heap *heap, uint64_t code, uint64_t bytecode,
				   uint64_t pc_offset)
{
	enum {
		EXTRA_WIDE = 1, /* The prefixes are the first bytecodes. */
	};
	CLEANUP(buf_deinit) struct buf sizes = { 0 };
	CLEANUP(buf_deinit) struct buf bytes = { 0 };
	v8_read_bytes(heap, v8_field(heap, code, heap->layout->code_positions), V8_ARRAY_DATA,
		      &sizes);
	v8_read_bytes(heap, bytecode, heap->layout->bytecode_data, &bytes);
	const uint8_t *program = (const uint8_t *)buf_string(&bytes);
	struct cursor table = cursor_over(sizes.data, sizes.size);
	uint64_t end = cursor_varint(&table);
	for (size_t at = 0; at < bytes.size && cursor_left(&table) && heap->bytecode_sizes[0][0];) {
		end += cursor_varint(&table);
		if (pc_offset < end)
			return at;
		at += program[at] <= EXTRA_WIDE
			      ? 1 + heap->bytecode_sizes[1 + program[at]][program[at + 1]]
			      : heap->bytecode_sizes[0][program[at]];
	}
	return UINT64_MAX;
}

static uint64_t unwrap(const struct v8_heap *heap, uint64_t shared)
{
	shared = v8_type_of(heap, shared) == heap->layout->shared_type
			 ? shared
			 : v8_field(heap, shared, WRAPPED_SHARED);
	return shared & ~2ULL;
}

/* Each inlining has the position of its call, and the number of the function that was inlined. */
static void read_optimized(const struct v8_heap *heap, uint64_t code, uint64_t data,
			   uint64_t pc_offset, struct v8_place *place)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t outer = unwrap(heap, v8_element(heap, data, layout->data_shared));
	if (v8_type_of(heap, outer) != layout->shared_type)
		return;
	uint64_t inlinings = v8_element(heap, data, layout->data_inlined);
	uint64_t position =
		find_position(heap, v8_field(heap, code, layout->code_positions), pc_offset);
	if (!position && v8_small_integer(v8_element(heap, data, DATA_INLINED_COUNT)))
		place->scopes[place->count++] =
			(struct v8_scope){ V8_MAYBE_INLINED, V8_NO_POSITION };
	while (inlining_of(position) != UINT32_MAX && place->count + 1 < MOST_INLINED) {
		uint64_t at = V8_ARRAY_DATA + (uint64_t)inlining_of(position) * INLINING_SIZE;
		uint32_t number = v8_field(heap, inlinings, at + 8);
		uint64_t shared =
			number == UINT32_MAX
				? outer
				: unwrap(heap,
					 v8_element(heap,
						    v8_element(heap, data, layout->data_literals),
						    number));
		place->scopes[place->count++] = (struct v8_scope){ shared, character_of(position) };
		position = v8_field(heap, inlinings, at);
	}
	place->scopes[place->count++] = (struct v8_scope){ outer, character_of(position) };
}

/* Nothing leads from a pc to its object, so this looks back for the word that begins one. */
static uint64_t find_instructions(struct v8_heap *heap, uint64_t pc)
{
	uint64_t words[PAGE_WORDS];
	for (uint64_t page = pc / sizeof(words) * sizeof(words);
	     pc - page < LARGEST_CODE_SIZE &&
	     heap->memory.read(heap->memory.context, words, sizeof(words), page);
	     page -= sizeof(words)) {
		for (size_t i = MIN((pc - page) / 8, PAGE_WORDS); i--;) {
			uint64_t object = page + i * 8 + 1;
			if (words[i] == heap->instructions_map
				    ? heap->instructions_map
				    : words[i] % 8 == 1 && !(words[i] >> 47) && words[i] >> 32 &&
					      v8_type_of(heap, object) ==
						      heap->layout->instructions_type) {
				heap->instructions_map = words[i];
				return object;
			}
		}
	}
	return 0;
}

/* Returns the Code object, or 0. */
static uint64_t read_compiled(struct v8_heap *heap, uint64_t pc, uint64_t function,
			      const struct v8_place *known, struct v8_place *place)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t code = find_instructions(heap, pc), start = code - 1 + OLD_HEADER_SIZE;
	if (layout->instructions_type != layout->code_type) {
		uint64_t first = v8_field(heap, code, 8);
		code = v8_type_of(heap, first) == layout->code_type ? first
								    : v8_field(heap, code, 16);
		start = v8_field(heap, code, CODE_FIRST_INSTRUCTION);
	}
	if (v8_type_of(heap, code) != layout->code_type || pc - start > LARGEST_CODE_SIZE)
		return 0;
	uint64_t data = v8_field(heap, code, layout->code_data);
	if (v8_type_of(heap, data) == layout->bytecode_type)
		read_bytecode(heap, data, offset_in_baseline(heap, code, data, pc - start),
			      function, known, place);
	else
		read_optimized(heap, code, data, pc - start, place);
	return code;
}

static bool is_trusted(const struct v8_place *known, uint64_t now_ns)
{
	return known && now_ns < known->trust.until_ns &&
	       (!known->count || known->scopes[0].shared);
}

static struct v8_place *blank_place(void)
{
	return xcalloc(1, sizeof(struct v8_place) + MOST_INLINED * sizeof(struct v8_scope));
}

static const struct v8_place *keep_place(struct v8_heap *heap, uint64_t key, struct v8_place *read,
					 uint64_t code, uint64_t now_ns)
{
	struct map_entry *entry = map_slot(&heap->places, key);
	if (entry->pointer)
		read->trust = ((struct v8_place *)entry->pointer)->trust;
	trust_renew(&read->trust, code + read->scopes[0].shared, now_ns);
	free(entry->pointer);
	return entry->pointer = xmemdup(read, sizeof(*read) + read->count * sizeof(*read->scopes));
}

const struct v8_place *v8_place_in_bytecode(struct v8_heap *heap, uint64_t bytecode,
					    uint32_t offset, uint64_t function, uint64_t now_ns)
{
	/* The offset counts from the reference, so their sum is an address in that bytecode. */
	uint64_t key = bytecode + offset;
	const struct v8_place *known = map_get_pointer(&heap->places, key);
	if (is_trusted(known, now_ns))
		return known;
	if (v8_type_of(heap, bytecode) != heap->layout->bytecode_type)
		return known && v8_has_ended(heap) ? known : NULL;
	AUTO_FREE struct v8_place *read = blank_place();
	uint32_t first = heap->layout->bytecode_data - 1;
	read_bytecode(heap, bytecode, offset < first ? 0 : offset - first, function, known, read);
	return keep_place(heap, key, read, bytecode, now_ns);
}

const struct v8_place *v8_place_in_compiled(struct v8_heap *heap, uint64_t pc, uint64_t function,
					    uint64_t now_ns)
{
	const struct v8_place *known = map_get_pointer(&heap->places, pc);
	if (is_trusted(known, now_ns))
		return known;
	AUTO_FREE struct v8_place *read = blank_place();
	uint64_t code = read_compiled(heap, pc, function, known, read);
	if (!code)
		return known && v8_has_ended(heap) ? known : NULL;
	return keep_place(heap, pc, read, code, now_ns);
}

void v8_places_forget(struct v8_heap *heap)
{
	map_foreach (entry, &heap->places)
		free(entry->pointer);
	map_deinit(&heap->places);
}
