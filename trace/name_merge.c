#include "trace/name_merge.h"

#include "base/alloc.h"
#include "base/buf.h"
#include "base/slice.h"

static const char *replace_digits(struct buf *out, const char *name, char with)
{
	out->size = 0;
	for (const char *at = name; *at; at++) {
		if (!is_digit(*at))
			buf_add_char(out, *at);
		else if (!is_digit(at[1]))
			buf_add_char(out, with);
	}
	return buf_string(out);
}

/* The names that are equal but for their digits. */
struct family {
	const char *first;
	bool several;
};

void name_merge_apply(struct trace *trace)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	CLEANUP(interner_deinit) struct interner shapes = { 0 };
	AUTO_FREE struct family *families = xcalloc(trace->names.count + 1, sizeof(*families));

	/*
	 * Families are found with ';' in place of the digits, as no printed name holds one. With
	 * '#', a thread that is really called "pool-#" would be taken for a relative of "pool-1".
	 */
	vec_foreach (name, &trace->names) {
		uint32_t shape = intern_string(&shapes, replace_digits(&text, name->text, ';'));
		if (!families[shape].first)
			families[shape].first = name->text;
		else if (strcmp(families[shape].first, name->text) != 0)
			families[shape].several = true;
	}
	vec_foreach (name, &trace->names) {
		uint32_t shape = intern_string(&shapes, replace_digits(&text, name->text, ';'));
		if (!families[shape].several)
			continue;
		uint32_t merged =
			intern_string(&trace->texts, replace_digits(&text, name->text, '#'));
		name->merged = interned_string(&trace->texts, merged);
	}
}
