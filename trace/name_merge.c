/* Names that differ only in their digits become one. */
#include "base/alloc.h"
#include "trace/trace_builder.h"

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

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

struct family {
	const char *first;
	bool several;
};

void merge_numbered_names(struct trace *trace)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	CLEANUP(interner_deinit) struct interner shapes = { 0 };
	AUTO_FREE struct family *families = xcalloc(trace->names.count + 1, sizeof(*families));

	/* No printed name holds a ';', so a name with a '#' of its own joins no family. */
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
