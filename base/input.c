#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/decompress.h"

enum {
	CHUNK_SIZE = 64 * 1024
};

/* Bytes that have arrived; those before `used` have been passed on. */
struct window {
	struct buf bytes;
	size_t used;
};

struct input {
	char *name;
	int fd; /* -1 for memory */
	const char *memory;
	bool sized; /* memory or a regular file */
	bool ended;
	uint64_t position, size; /* in the underlying file */
	struct decompressor *decompressor;
	struct window packed, plain;
};

static size_t window_size(const struct window *window)
{
	return window->bytes.size - window->used;
}

/* Drops what has been used, and returns room for `size` more bytes. */
static char *window_reserve(struct window *window, size_t size)
{
	if (window->used) {
		memmove(window->bytes.data, window->bytes.data + window->used, window_size(window));
		window->bytes.size -= window->used;
		window->used = 0;
	}
	return buf_reserve(&window->bytes, size);
}

/* Like read(2) on the underlying file, but the end is final, also on a terminal. */
static ssize_t read_source(struct input *input, char *data, size_t size, struct error *err)
{
	if (input->ended)
		return 0;
	ssize_t got;
	if (input->fd < 0) {
		uint64_t left = input->size - input->position;
		got = (ssize_t)(size < left ? size : left);
		if (got)
			memcpy(data, input->memory + input->position, got);
	} else if ((got = TEMP_FAILURE_RETRY(read(input->fd, data, size))) < 0) {
		return error_errno(err, "%s: cannot read", input->name);
	}
	input->position += got;
	input->ended = !got;
	return got;
}

static ssize_t read_compressed(struct input *input, char *data, size_t size, struct error *err)
{
	struct window *packed = &input->packed;
	for (;;) {
		struct cursor from =
			cursor_over(packed->bytes.data + packed->used, window_size(packed));
		ssize_t made = decompress(input->decompressor, &from, data, size, err);
		if (made < 0)
			return error_set(err, "%s: %s", input->name, err->message);
		packed->used = packed->bytes.size - cursor_left(&from);
		if (made)
			return made;
		if (window_size(packed))
			continue;
		ssize_t got =
			read_source(input, window_reserve(packed, CHUNK_SIZE), CHUNK_SIZE, err);
		if (got < 0)
			return -1;
		if (!got && decompress_finish(input->decompressor, err))
			return error_set(err, "%s: %s", input->name, err->message);
		if (!got)
			return 0;
		packed->bytes.size += got;
	}
}

static ssize_t read_some(struct input *input, char *data, size_t size, struct error *err)
{
	return (input->decompressor ? read_compressed : read_source)(input, data, size, err);
}

ssize_t input_peek(struct input *input, size_t size, const char **data, struct error *err)
{
	struct window *plain = &input->plain;
	while (window_size(plain) < size) {
		size_t missing = size - window_size(plain);
		size_t room = missing > CHUNK_SIZE ? missing : CHUNK_SIZE;
		ssize_t got = read_some(input, window_reserve(plain, room), room, err);
		if (got < 0)
			return -1;
		if (!got)
			size = window_size(plain);
		plain->bytes.size += got;
	}
	*data = plain->bytes.data ? plain->bytes.data + plain->used : "";
	return (ssize_t)size;
}

void input_skip(struct input *input, size_t size)
{
	input->plain.used += size;
}

ssize_t input_read(struct input *input, void *data, size_t size, struct error *err)
{
	struct window *plain = &input->plain;
	size_t done = size < window_size(plain) ? size : window_size(plain);
	if (done)
		memcpy(data, plain->bytes.data + plain->used, done);
	plain->used += done;
	while (done < size) {
		ssize_t got = read_some(input, (char *)data + done, size - done, err);
		if (got < 0)
			return -1;
		if (!got)
			break;
		done += got;
	}
	return (ssize_t)done;
}

/* Looks at the first bytes, and puts a decompressor in between if they call for one. */
static struct input *start(struct input *input, struct error *err)
{
	const char *head;
	ssize_t size = input_peek(input, DECOMPRESS_MAGIC_SIZE, &head, err);
	if (size < 0 || decompressor_create(head, size, input->name, &input->decompressor, err)) {
		input_close(input);
		return NULL;
	}
	if (input->decompressor) {
		input->packed = input->plain;
		input->plain = (struct window){ 0 };
	}
	return input;
}

struct input *input_open_fd(int fd, const char *name, struct error *err)
{
	struct input *input = xcalloc(1, sizeof(*input));
	input->name = xstrdup(name);
	input->fd = fd;

	/* Files in /proc are regular but claim to be empty. */
	struct stat status;
	off_t position = lseek(fd, 0, SEEK_CUR);
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size && position >= 0) {
		input->sized = true;
		input->position = position;
		input->size = status.st_size;
	}
	return start(input, err);
}

struct input *input_open(const char *path, struct error *err)
{
	bool standard = !strcmp(path, "-");
	const char *name = standard ? "standard input" : path;
	bool is_open = standard || !strcmp(path, getenv(INPUT_ALREADY_OPEN) ?: "-");
	int fd = is_open ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			 : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd >= 0)
		return input_open_fd(fd, name, err);
	const char *fix = errno == ENOENT
				  ? "; check the name, or make a capture with `wakechain record`"
			  : errno == EACCES ? "; ask its owner for access, or use sudo"
					    : "";
	error_format(err, "%s: %s%s", name, strerror(errno), fix);
	return NULL;
}

struct input *input_open_memory(const void *data, size_t size, const char *name, struct error *err)
{
	struct input *input = xmalloc(sizeof(*input));
	*input = (struct input){
		.name = xstrdup(name), .fd = -1, .memory = data, .sized = true, .size = size
	};
	return start(input, err);
}

void input_close(struct input *input)
{
	if (!input)
		return;
	close_fd(&input->fd);
	decompressor_destroy(input->decompressor);
	buf_deinit(&input->packed.bytes);
	buf_deinit(&input->plain.bytes);
	free(input->name);
	free(input);
}

const char *input_name(const struct input *input)
{
	return input->name;
}

int input_plain_file(const struct input *input, uint64_t *offset, uint64_t *size)
{
	if (input->fd < 0 || !input->sized || input->decompressor || input->position > input->size)
		return -1;
	*offset = input->position - window_size(&input->plain);
	*size = input->size;
	return input->fd;
}

double input_progress(const struct input *input)
{
	if (!input->sized)
		return -1;
	return input->position < input->size ? (double)input->position / (double)input->size : 1;
}

bool input_stdin_has_data(void)
{
	struct stat status;
	return !fstat(STDIN_FILENO, &status) &&
	       (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode));
}
