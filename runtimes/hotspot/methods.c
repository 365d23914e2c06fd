#include "runtimes/hotspot/methods.h"

#include <string.h>

#include "base/alloc.h"
#include "base/intern.h"

enum {
	SYMBOL_SIZE = 256,
	LINES_SIZE = 4096,
	HAS_LINES = 1,
	LONG_PAIR = 0xff,
};

struct symbol {
	char text[SYMBOL_SIZE];
};

/* It is empty if what is there is no name. */
static struct symbol read_symbol(const struct jvm *jvm, uint64_t address)
{
	struct symbol symbol = { "" };
	size_t size =
		MIN(jvm_number(jvm, address, SYMBOL_LENGTH, sizeof(uint16_t)), SYMBOL_SIZE - 1);
	jvm_read_some(jvm, symbol.text, size, address + jvm->fields[SYMBOL_TEXT]);
	for (size_t i = 0; i < size; i++)
		if ((unsigned char)symbol.text[i] < ' ')
			symbol.text[0] = '\0';
	return symbol;
}

static struct symbol read_constant(const struct jvm *jvm, uint64_t pool, uint64_t index)
{
	uint64_t entry = jvm_word(jvm, pool + jvm->fields[SIZE_OF_POOL] + index * sizeof(uint64_t));
	return index ? read_symbol(jvm, entry & ~1ULL) : (struct symbol){ "" };
}

static uint32_t next_signed(const struct jvm *jvm, struct jvm_stream *stream)
{
	uint32_t folded = jvm_stream_next(jvm, stream);
	return folded >> 1 ^ -(folded & 1);
}

/* The table follows the bytecode. Each pair is a change of index and of line, mostly in one byte.
 */
static void read_lines(const struct jvm *jvm, struct java_method *method)
{
	uint8_t bytes[LINES_SIZE];
	size_t size = MIN(sizeof(bytes), 16 + 4 * (size_t)method->bytecode_size);
	struct jvm_stream stream = { bytes, bytes + jvm_read_some(jvm, bytes, size,
								  method->bytecode +
									  method->bytecode_size) };
	struct line_start start = { 0 };
	while (stream.at < stream.end && *stream.at) {
		uint8_t pair = *stream.at++;
		start.index += pair == LONG_PAIR ? next_signed(jvm, &stream) : pair >> 3U;
		start.line += pair == LONG_PAIR ? next_signed(jvm, &stream) : pair & 7U;
		vec_push(&method->lines, start);
	}
	if (stream.at == stream.end)
		method->lines.count = 0;
}

static void method_deinit(struct java_method *method)
{
	free(method->name);
	free(method->file);
	vec_deinit(&method->lines);
}

/* The class of a lambda has an address at the end of its name, which differs from run to run. */
static bool read_method(const struct jvm *jvm, uint64_t address, struct java_method *method)
{
	uint64_t constants = jvm_pointer(jvm, address, METHOD_CONSTANT_PART);
	uint64_t pool = jvm_pointer(jvm, constants, CONSTANT_POOL);
	uint64_t class = jvm_pointer(jvm, pool, POOL_CLASS);
	struct symbol owner = read_symbol(jvm, jvm_pointer(jvm, class, CLASS_NAME));
	struct symbol name = read_constant(jvm, pool, jvm_number(jvm, constants, CONSTANT_NAME, 2));
	if (!*owner.text || !*name.text)
		return false;
	struct symbol file = read_constant(jvm, pool,
					   jvm_number(jvm, pool, POOL_SOURCE, 2)
						   ?: jvm_number(jvm, class, CLASS_SOURCE, 2));
	owner.text[strcspn(owner.text, "+")] = '\0';
	int package = (int)(basename(owner.text) - owner.text);
	method->file =
		*file.text ? xasprintf("%.*s%s", package, owner.text, file.text) : xstrdup("");
	for (char *slash = owner.text; (slash = strchr(slash, '/'));)
		*slash = '.';
	method->name = xasprintf("%s.%s", owner.text, name.text);
	method->bytecode = constants + jvm->fields[SIZE_OF_CONSTANT_PART];
	method->bytecode_size = jvm_number(jvm, constants, CONSTANT_CODE_SIZE, 2);
	if (jvm_number(jvm, constants, CONSTANT_FLAGS, 1) & HAS_LINES)
		read_lines(jvm, method);
	return true;
}

const struct java_method *java_method_at(struct jvm *jvm, uint64_t address, uint64_t now_ns)
{
	struct java_method *known = map_get_pointer(&jvm->methods, address), read = { 0 };
	if (known && now_ns < known->trust.until_ns)
		return known;
	/* Once the process has gone, what was known is the best there is. */
	if (!address || address % sizeof(uint64_t) || !read_method(jvm, address, &read))
		return jvm_number(jvm, 0, AT_VERSION, sizeof(int)) ? NULL : known;
	if (!known)
		known = map_slot(&jvm->methods, address)->pointer = xcalloc(1, sizeof(*known));
	read.trust = known->trust;
	trust_renew(&read.trust, hash_bytes(read.name, strlen(read.name)) + read.bytecode, now_ns);
	method_deinit(known);
	*known = read;
	return known;
}

uint32_t java_method_line(const struct java_method *method, uint64_t index)
{
	struct line_start best = { 0 };
	vec_foreach (start, &method->lines)
		if (start->index <= index && (start->index > best.index || !best.line))
			best = *start;
	return index < method->bytecode_size ? best.line : 0;
}

void java_methods_forget(struct jvm *jvm)
{
	map_foreach (entry, &jvm->methods) {
		method_deinit(entry->pointer);
		free(entry->pointer);
	}
	map_deinit(&jvm->methods);
}
