#include "symbolize/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/text.h"

/* Back references let a short symbol stand for an endless name. */
enum {
	MAX_SYMBOL_LENGTH = 1 << 14,
	MAX_NAME_LENGTH = 1 << 16,
};

struct sink {
	struct buf *out;
	size_t limit;
	jmp_buf too_long;
};

static void add_piece(const char *text, size_t length, void *context)
{
	struct sink *sink = context;
	if (sink->out->size + length > sink->limit)
		longjmp(sink->too_long, 1);
	buf_add(sink->out, text, length);
}

typedef int demangler(const char *symbol, int options, demangle_callbackref add, void *context);

static bool demangle_with(demangler *demangle, struct buf *out, const char *symbol, int options)
{
	size_t start = out->size;
	struct sink sink = { .out = out, .limit = start + MAX_NAME_LENGTH };
	if (setjmp(sink.too_long) == 0) {
		if (demangle(symbol, options, add_piece, &sink))
			return true;
	}
	out->size = start;
	return false;
}

bool demangle_applies(const char *symbol)
{
	return text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R");
}

static void demangle(struct buf *out, const char *symbol, int options)
{
	if (!demangle_applies(symbol) || strlen(symbol) > MAX_SYMBOL_LENGTH) {
		buf_add_string(out, symbol);
		return;
	}
	/* Rust first: its older symbols are valid C++ ones too. Link-time suffixes hide that. */
	const char *suffix = strstr(symbol, ".llvm.") ?: strchrnul(symbol, '@');
	char bare[MAX_SYMBOL_LENGTH + 1];
	*(char *)mempcpy(bare, symbol, suffix - symbol) = '\0';
	if (demangle_with(rust_demangle_callback, out, bare, 0) ||
	    demangle_with(cplus_demangle_v3_callback, out, bare, options))
		buf_add_string(out, strchrnul(symbol, '@'));
	else
		buf_add_string(out, symbol);
}

void demangle_short(struct buf *out, const char *symbol)
{
	demangle(out, symbol, DMGL_ANSI);
}

void demangle_full(struct buf *out, const char *symbol)
{
	demangle(out, symbol, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP);
}
