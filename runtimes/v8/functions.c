#include "runtimes/v8/functions.h"

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"
#include "base/vec.h"
#include "runtimes/trust.h"

enum {
	SCRIPT_SOURCE = 8,
	SCRIPT_NAME = 16,
	SCRIPT_FIRST_LINE = 24,
	SCRIPT_ID = 64,
	SCOPE_LOCAL_COUNT = 24,
	SCOPE_MOST_NAMES = 75, /* With so many locals, their names are in a table instead. */
	SCOPE_OTHER_FIELDS = 8,
	LONGEST_NAME = 256,
	LONGEST_SOURCE = 32 << 20,
};

struct script {
	char *name;
	uint32_t first_line;
	VEC(uint32_t) line_ends;
	bool has_source;
};

struct function {
	struct trust trust;
	char *name;
	const struct script *script; /* or NULL */
};

static char *read_name(const struct v8_heap *heap, uint64_t string)
{
	CLEANUP(buf_deinit) struct buf wide = { 0 };
	struct buf name = { 0 };
	v8_read_string(heap, string, LONGEST_NAME, &wide);
	text_add_wide(&name, wide.data, wide.size, sizeof(uint16_t));
	buf_string(&name);
	return name.data;
}

/* A script's id is never used again, though the script may move. */
static const struct script *script_of(struct v8_heap *heap, uint64_t shared)
{
	uint64_t object = v8_field(heap, shared, heap->layout->shared_script);
	if (v8_type_of(heap, object) != heap->layout->script_type)
		return NULL;
	uint64_t source = v8_field(heap, object, SCRIPT_SOURCE);
	/* Each worker thread counts its scripts anew. */
	uint64_t key = map_pair(v8_small_integer(v8_field(heap, object, SCRIPT_ID)),
				v8_field(heap, source, 8) >> 32);
	struct script *script = map_get_pointer(&heap->scripts, key);
	if (script)
		return script;
	script = map_slot(&heap->scripts, key)->pointer = xcalloc(1, sizeof(*script));
	script->name = read_name(heap, v8_field(heap, object, SCRIPT_NAME));
	script->first_line = 1U + v8_small_integer(v8_field(heap, object, SCRIPT_FIRST_LINE));
	CLEANUP(buf_deinit) struct buf text = { 0 };
	v8_read_string(heap, source, LONGEST_SOURCE, &text);
	script->has_source = text.size;
	for (size_t i = 0; i < text.size; i += 2)
		if (text.data[i] == '\n' && !text.data[i + 1])
			vec_push(&script->line_ends, i / 2);
	heap->line_count += script->line_ends.count;
	return script;
}

/*
 * After the names of its locals and a number for each, a scope has the function's name, and then
 * the one that was inferred for it. Which numbers and objects lie between differs with the release.
 */
static char *read_name_in_scope(const struct v8_heap *heap, uint64_t scope)
{
	uint32_t locals = v8_small_integer(v8_field(heap, scope, SCOPE_LOCAL_COUNT));
	uint64_t at = SCOPE_LOCAL_COUNT + 8;
	for (int i = 0; locals && i < 2 && !(v8_field(heap, scope, at) & 1); i++)
		at += 8;
	at += 8ULL * (locals < SCOPE_MOST_NAMES ? locals : 1) + 8ULL * locals;
	for (int i = 0, strings = 0; i < SCOPE_OTHER_FIELDS && strings < 2; i++, at += 8) {
		uint64_t field = v8_field(heap, scope, at);
		uint16_t type = v8_type_of(heap, field);
		if (field & 1 && type >= V8_FIRST_NON_STRING)
			break;
		strings += type < V8_FIRST_NON_STRING;
		if (type < V8_FIRST_NON_STRING && v8_field(heap, field, 8) >> 32)
			return read_name(heap, field);
	}
	return xstrdup("(anonymous)");
}

static const struct function *function_at(struct v8_heap *heap, uint64_t shared, uint64_t now_ns)
{
	struct function *known = map_get_pointer(&heap->functions, shared);
	if (known && now_ns < known->trust.until_ns)
		return known;
	uint64_t scope = v8_field(heap, shared, heap->layout->shared_name);
	if (v8_type_of(heap, shared) != heap->layout->shared_type)
		return v8_has_ended(heap) ? known : NULL;
	if (!known)
		known = map_slot(&heap->functions, shared)->pointer = xcalloc(1, sizeof(*known));
	free(known->name);
	known->name = v8_type_of(heap, scope) == heap->layout->scope_type
			      ? read_name_in_scope(heap, scope)
			      : read_name(heap, scope);
	known->script = script_of(heap, shared);
	trust_renew(&known->trust,
		    hash_bytes(known->name, strlen(known->name)) + (uintptr_t)known->script,
		    now_ns);
	return known;
}

void v8_functions_add_frame(struct v8_heap *heap, uint64_t shared, uint32_t position,
			    uint64_t now_ns, struct frame_names *names)
{
	if (shared == V8_MAYBE_INLINED) {
		names->frames[names->count++] = (struct source_frame){ "[inlined]", "", 0 };
		return;
	}
	const struct function *function = shared ? function_at(heap, shared, now_ns) : NULL;
	const struct script *script = function ? function->script : NULL;
	struct source_frame *frame = &names->frames[names->count++];
	*frame = (struct source_frame){ function ? function->name : "", script ? script->name : "",
					0 };
	if (script && script->has_source && position != V8_NO_POSITION)
		frame->line = script->first_line +
			      vec_count_while(end, &script->line_ends, *end < position);
	names->valid_until_ns =
		MIN(names->valid_until_ns, function ? function->trust.until_ns : now_ns);
}

void v8_functions_forget(struct v8_heap *heap)
{
	map_foreach (entry, &heap->functions) {
		free(((struct function *)entry->pointer)->name);
		free(entry->pointer);
	}
	map_foreach (entry, &heap->scripts) {
		struct script *script = entry->pointer;
		free(script->name);
		vec_deinit(&script->line_ends);
		free(script);
	}
	map_deinit(&heap->functions);
	map_deinit(&heap->scripts);
	heap->line_count = 0;
}
