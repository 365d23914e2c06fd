#include "sources/lines.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/program.h"
#include "base/text.h"

bool lines_take(struct line_splitter *splitter, bool is_whole, struct slice *line)
{
	struct slice *rest = &splitter->rest;
	if (slice_empty(*rest))
		return false;
	if (!splitter->newline || splitter->newline < rest->start)
		splitter->newline = memchr(rest->start, '\n', slice_size(*rest)) ?: rest->end;
	const char *end =
		memchr(rest->start, '\r', splitter->newline - rest->start) ?: splitter->newline;
	if (!is_whole && (end == rest->end || (end + 1 == rest->end && *end == '\r')))
		return false;
	*line = (struct slice){ rest->start, end };
	rest->start = end;
	if (!slice_take(rest, "\r\n") && !slice_empty(*rest))
		rest->start++;
	/* Files that were joined may have a mark on any line. */
	while (slice_take(line, "\xef\xbb\xbf"))
		continue;
	return true;
}

int lines_peek(struct input *input, struct line_splitter *head, struct error *err)
{
	const char *data = "";
	ssize_t size = input_peek(input, LINES_HEAD_SIZE, &data, err);
	struct slice text = slice_over(data, size < 0 ? 0 : size);
	*head = (struct line_splitter){ .rest = slice_has(text, '\0') ? slice_of("") : text };
	return size < 0 ? -1 : 0;
}

int lines_read(struct input *input, line_reader *read, void *context, struct error *err)
{
	CLEANUP(buf_deinit) struct buf pending = { 0 };
	uint64_t number = 0;
	for (bool more = true; more;) {
		/* Reading as much again as is pending keeps the time for a long line linear. */
		size_t wanted = LINES_HEAD_SIZE + pending.size;
		ssize_t size = input_read(input, buf_reserve(&pending, wanted), wanted, err);
		if (size < 0)
			return -1;
		pending.size += size;
		more = (size_t)size == wanted;

		struct line_splitter splitter = { .rest = slice_over(pending.data, pending.size) };
		struct slice line = { 0 };
		while (lines_take(&splitter, !more, &line) && slice_size(line) <= LINE_SIZE_LIMIT)
			if (read(context, line, ++number, err))
				return -1;
		if (slice_size(splitter.rest) > LINE_SIZE_LIMIT ||
		    slice_size(line) > LINE_SIZE_LIMIT)
			return error_set(err,
					 "%s:%" PRIu64
					 ": a line is longer than %d MB: shorten its stack",
					 input_name(input), number + 1, LINE_SIZE_LIMIT >> 20);
		pending.size = slice_size(splitter.rest);
		memmove(pending.data, splitter.rest.start, pending.size);
		program_progress("reading", input_progress(input));
	}
	program_progress_end();
	return 0;
}

void unread_lines_tell(struct buf *out, struct unread_lines unread, const char *input_name)
{
	if (unread.count)
		buf_printf(out, "%s%s: skipped %s unreadable line%s; the first is line %" PRIu64,
			   out->size ? "\n" : "", input_name, text_count(unread.count).text,
			   unread.count == 1 ? "" : "s", unread.first);
}
