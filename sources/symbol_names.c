#include "sources/symbol_names.h"

#include "base/alloc.h"
#include "base/names.h"

enum {
	RUST_HASH_DIGITS = 16,
	SHORTEST_ADDRESS = 6,
};

static bool is_address(struct slice word)
{
	uint64_t value;
	bool has_prefix = slice_take(&word, "0x");
	return (has_prefix || slice_size(word) >= SHORTEST_ADDRESS) &&
	       (has_prefix || is_digit(*word.start) || slice_starts(word, "ffff")) &&
	       slice_take_hex(&word, &value) && slice_empty(word);
}

static bool take_last_rust_hash(struct slice *symbol)
{
	struct slice name = { symbol->start, slice_find(*symbol, ".llvm.") ?: symbol->end };
	if (slice_size(name) < RUST_HASH_DIGITS)
		return false;
	struct slice digits = { name.end - RUST_HASH_DIGITS, name.end };
	name.end = digits.start;
	uint64_t hash;
	if (!slice_take_last(&name, "::h") || !slice_take_hex(&digits, &hash) ||
	    !slice_empty(digits))
		return false;
	*symbol = name;
	return true;
}

/* Takes "$LT$" or "$u20$", and returns what it stands for; or 0. */
static char take_rust_escape(struct slice *text)
{
	static const char *const escapes[] = { "$SP$", "$BP$", "$RF$", "$LT$",
					       "$GT$", "$LP$", "$RP$", "$C$" };
	for (size_t i = 0; i < ARRAY_SIZE(escapes); i++)
		if (slice_take(text, escapes[i]))
			return "@*&<>(),"[i];
	struct slice rest = *text;
	uint64_t code;
	if (!slice_take(&rest, "$u") || !slice_take_hex(&rest, &code) || code < ' ' || code > '~' ||
	    !slice_take(&rest, "$"))
		return 0;
	*text = rest;
	return (char)code;
}

static void add_rust_name(struct buf *out, struct slice text)
{
	CLEANUP(buf_deinit) struct buf name = { 0 };
	for (const char *start = text.start; !slice_empty(text);) {
		/* A part of the path may not start with '$', so the compiler puts '_' before it. */
		if (slice_starts(text, "_$") && (text.start == start || text.start[-1] == ':'))
			text.start++;
		char c = *text.start == '$' ? take_rust_escape(&text) : (char)0;
		if (!c && slice_take(&text, ".."))
			buf_add_string(&name, "::");
		else
			buf_add(&name, c ? &c : text.start++, 1);
	}
	name_add_frame(out, name.data, name.size);
}

void symbol_name_add(struct buf *out, struct slice symbol)
{
	if (slice_has(symbol, ':') && (take_last_rust_hash(&symbol) || slice_find(symbol, "$LT$") ||
				       slice_find(symbol, "$u7b$")))
		add_rust_name(out, symbol);
	else
		name_add_frame(out, symbol.start,
			       name_without_arguments(symbol.start, slice_size(symbol)));
}

void symbol_name_add_unnamed(struct buf *out, struct slice module)
{
	if (!slice_starts(module, "["))
		module = slice_basename(module);
	bool bracketed = slice_starts(module, "[");
	if (slice_empty(module))
		module = slice_of("unknown");
	buf_add_string(out, bracketed ? "" : "[");
	name_add_frame(out, module.start, slice_size(module));
	buf_add_string(out, bracketed ? "" : "]");
}

/* Takes " (/usr/bin/x)", " ([unknown])", " (ffff8100)", " <ffff8100>" or " [ext4]" off the end. */
static struct slice take_last_remark(struct slice *text)
{
	const char *open = NULL;
	if (slice_ends(*text, ")"))
		open = slice_find(*text, " (/") ?: slice_find(*text, " ([");
	struct slice left = *text, word = slice_take_last_word(&left);
	if (!open && !slice_empty(left) && slice_size(word) > 2) {
		struct slice inside = { word.start + 1, word.end - 1 };
		if ((strchr("(<", *word.start) &&
		     (is_address(inside) || slice_find(inside, "+0x"))) ||
		    (*word.start == '[' && word.end[-1] == ']'))
			open = word.start - 1;
	}
	if (!open)
		return slice_of("");
	struct slice remark = { open + 2, text->end - 1 };
	text->end = open;
	return remark;
}

static void take_last_offset(struct slice *text)
{
	const char *plus = slice_empty(*text) ? NULL : memrchr(text->start, '+', slice_size(*text));
	struct slice offset = { plus ? plus + 1 : text->end, text->end };
	uint64_t value;
	if (plus && (slice_starts(offset, "0x") ||
		     (slice_take_number(&offset, &value) && slice_empty(offset))))
		text->end = plus;
}

static void take_first_address(struct slice *text)
{
	const char *space = slice_find(*text, " ");
	if (space && (*text->start == '#' || is_address((struct slice){ text->start, space })))
		*text = slice_trim_start((struct slice){ space, text->end });
}

void symbol_name_add_printed(struct buf *out, struct slice text)
{
	text = slice_trim(text);
	/* libbpf-tools numbers its frames, and then gives the address. */
	if (slice_starts(text, "#"))
		take_first_address(&text);
	take_first_address(&text);
	struct slice module = take_last_remark(&text);
	if (is_address(module))
		module = take_last_remark(&text);
	const char *file_end = slice_starts(text, "/") ? slice_find(text, "[+0x") : NULL;
	if (file_end) {
		symbol_name_add_unnamed(out, (struct slice){ text.start, file_end });
		return;
	}
	struct slice address = text;
	if (slice_take(&address, "<"))
		slice_take_last(&address, ">");
	take_last_offset(&text);
	if (is_address(address) || slice_is(text, "??"))
		symbol_name_add_unnamed(out, slice_starts(module, "/") ? module : slice_of(""));
	else
		symbol_name_add(out, text);
}
