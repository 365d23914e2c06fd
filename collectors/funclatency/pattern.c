#include "collectors/funclatency/pattern.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/buf.h"

/* The first colon outside brackets, which hold those of [[:alpha:]] and [abi:cxx11]. */
static const char *find_colon(const char *text)
{
	for (int depth = 0; *text; text++) {
		if (*text == ':' && depth <= 0)
			return text;
		depth += (*text == '[') - (*text == ']');
	}
	return NULL;
}

static bool has_lone_colon(const char *name)
{
	const char *colon = find_colon(name);
	while (colon && colon[1] == ':')
		colon = find_colon(colon + 2);
	return colon;
}

/* POSIX's extended syntax, and the \d that users of Python's are used to. */
static int compile(struct pattern *pattern, struct error *err)
{
	CLEANUP(buf_deinit) struct buf posix = { 0 };
	for (const char *c = pattern->name; *c; c++) {
		if (c[0] == '\\' && c[1] == 'd')
			buf_add_string(&posix, "[0-9]");
		else
			buf_add(&posix, c, c[0] == '\\' && c[1] ? 2 : 1);
		c += c[0] == '\\' && c[1];
	}
	int status = regcomp(&pattern->regexp, buf_string(&posix), REG_EXTENDED | REG_NOSUB);
	if (status) {
		char reason[128];
		regerror(status, &pattern->regexp, reason, sizeof(reason));
		return error_set(err, "'%s' is not a regular expression: %s", pattern->name,
				 reason);
	}
	pattern->is_regexp = true;
	return 0;
}

int pattern_parse(struct pattern *pattern, const char *text, bool is_regexp, struct error *err)
{
	const char *colon = find_colon(text);
	*pattern = (struct pattern){ .name = colon ? colon + 1 : text };
	if (!*pattern->name || has_lone_colon(pattern->name))
		return error_set(
			err,
			"'%s' is neither FUNCTION nor FILE:FUNCTION, as vfs_read, c:malloc or './server:db::commit'",
			text);
	if (is_regexp && compile(pattern, err))
		return -1;
	pattern->library = colon ? xstrndup(text, colon - text) : NULL;
	return 0;
}

void pattern_deinit(struct pattern *pattern)
{
	free(pattern->library);
	if (pattern->is_regexp)
		regfree(&pattern->regexp);
	*pattern = (struct pattern){ 0 };
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
	if (pattern->is_regexp)
		return !regexec(&pattern->regexp, name, 0, NULL, 0);
	/* The comparison is for names such as operator[]. */
	return !strcmp(pattern->name, name) || !fnmatch(pattern->name, name, 0);
}

bool pattern_is_name(const struct pattern *pattern)
{
	return !pattern->is_regexp && !strpbrk(pattern->name, "*?[");
}
