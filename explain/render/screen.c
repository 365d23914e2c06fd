#include "explain/render/screen.h"

#include <stdio.h>

#include "base/alloc.h"

#define BOLD "\033[1m"
#define PLAIN "\033[0m"
#define MORE " ..."

void screen_deinit(struct screen *screen)
{
	buf_deinit(&screen->text);
}

/* Returns how many bytes of valid UTF-8 hold the first `columns` characters. */
static size_t bytes_of(const char *text, size_t columns)
{
	size_t size = 0;
	for (; text[size] && columns; columns--)
		for (size++; (text[size] & 0xc0) == 0x80;)
			size++;
	return size;
}

static void flush(struct screen *screen, const char *lead, size_t max_lines, bool bold)
{
	CLEANUP(buf_deinit) struct buf safe = { 0 };
	text_add_terminal(&safe, buf_string(&screen->text));
	screen->text.size = 0;
	bold &= screen->colour;
	size_t indent = strlen(lead), columns = SCREEN_COLUMNS - indent;
	const char *text = buf_string(&safe);
	for (size_t line = 1; line == 1 || (*text && line <= max_lines); line++) {
		size_t size = bytes_of(text, columns);
		bool cut = text[size] && line == max_lines;
		if (cut)
			size = bytes_of(text, columns - strlen(MORE));
		const char *space = text[size] ? memrchr(text, ' ', size + 1) : NULL;
		if (space && (size_t)(space - text) > size / 2)
			size = space - text;
		buf_printf(screen->out, "%s%*s%.*s%s%s\n", bold ? BOLD : "", (int)indent,
			   line == 1 ? lead : "", (int)size, text, cut ? MORE : "",
			   bold ? PLAIN : "");
		text += size + (text[size] == ' ');
	}
}

void screen_flush(struct screen *screen, const char *lead, size_t max_lines)
{
	flush(screen, lead, max_lines, false);
}

void screen_flush_bold(struct screen *screen, const char *lead, size_t max_lines)
{
	flush(screen, lead, max_lines, true);
}

void screen_heading(struct screen *screen, const char *heading)
{
	buf_add_char(screen->out, '\n');
	flush(screen, heading, 1, true);
}

struct short_text screen_percent(double part, double whole)
{
	struct short_text result;
	double percent = whole > 0 ? 100 * part / whole : 0;
	if (percent > 0 && percent < 0.5)
		snprintf(result.text, sizeof(result.text), "<1%%");
	else if (percent < 100 && percent >= 99.5)
		snprintf(result.text, sizeof(result.text), ">99%%");
	else
		snprintf(result.text, sizeof(result.text), "%.0f%%", percent);
	return result;
}
