#include "collectors/record/identify/command_line.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/text.h"

enum {
	LONGEST_TITLE = 200
};

const char *command_line_next(struct command_line line, size_t *position)
{
	if (*position >= line.size)
		return NULL;
	const char *word = line.bytes + *position, *end = memchr(word, '\0', line.size - *position);
	if (end)
		*position = end + 1 - line.bytes;
	return end ? word : NULL;
}

/* "/opt/my app/bin/server" has a space, and is still only a path to the program. */
static bool is_title(const char *first, size_t length, const char *program)
{
	const char *slash = memrchr(first, '/', length);
	if (!memchr(first, ' ', length))
		return memchr(first, ':', length) && !slash;
	bool is_path = (first[0] == '/' || first[0] == '.') && slash &&
		       (size_t)(first + length - slash - 1) == strlen(program) &&
		       !memcmp(slash + 1, program, strlen(program));
	return !is_path;
}

static bool may_be_secret(const char *word, size_t length)
{
	return word[0] == '-' || memchr(word, '=', length) || memmem(word, length, "://", 3);
}

bool command_line_title(struct command_line line, const char *program, bool keep_all,
			struct buf *title)
{
	size_t length = line.size ? strnlen(line.bytes, line.size) : 0;
	if (!length || !is_title(line.bytes, length, program))
		return false;
	size_t start = title->size;
	for (const char *word = line.bytes, *end = word + length; word < end;) {
		size_t size = ((const char *)memchr(word, ' ', end - word) ?: end) - word;
		if (!keep_all && size &&
		    (may_be_secret(word, size) || word + size - line.bytes > LONGEST_TITLE))
			break;
		if (size && title->size > start)
			buf_add_char(title, ' ');
		buf_add(title, word, size);
		word += size + 1;
	}
	return true;
}

const char *command_line_program(struct command_line line, const char *program)
{
	size_t position = 0;
	const char *first = command_line_next(line, &position);
	if (!first || is_title(first, strlen(first), program))
		return program;
	/* A login shell's name starts with a dash. */
	const char *name = basename(first + (*first == '-'));
	return *name && !may_be_secret(first + (*first == '-'), strlen(first + (*first == '-')))
		       ? name
		       : program;
}

enum file_test command_line_names_file(const char *argument, int root, int folder)
{
	bool is_absolute = argument[0] == '/';
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_CACHED | RESOLVE_NO_MAGICLINKS |
					   (is_absolute ? RESOLVE_IN_ROOT : 0) };
	AUTO_CLOSE int fd =
		(int)syscall(SYS_openat2, is_absolute ? root : folder, argument, &how, sizeof(how));
	struct statx status;
	if (fd < 0)
		return errno == EAGAIN ? FILE_TEST_NOT_YET : FILE_TEST_NO;
	return !statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_TYPE,
		      &status) &&
			       S_ISREG(status.stx_mode)
		       ? FILE_TEST_YES
		       : FILE_TEST_NO;
}
