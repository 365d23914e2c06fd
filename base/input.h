/* Reading a file or a pipe, plain, gzip or zstd: the kind comes from the content. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct input;

/*
 * If this environment variable holds a path, input_open() reads standard input in place of that
 * path. That is how `run` gives its steps a capture whose name another recording may have taken.
 */
#define INPUT_ALREADY_OPEN "WAKECHAIN_STDIN_IS"

/* `path` may be "-", for standard input. */
struct input *input_open(const char *path, struct error *err);
/* Takes `fd` over, also on failure. `name` is what messages call it. */
struct input *input_open_fd(int fd, const char *name, struct error *err);
/* Borrows `data`. */
struct input *input_open_memory(const void *data, size_t size, const char *name, struct error *err);
void input_close(struct input *input);

const char *input_name(const struct input *input);

/* Shows the next `size` bytes without using them up. Returns how many: fewer only at the end. */
ssize_t input_peek(struct input *input, size_t size, const char **data, struct error *err);
/* Uses up `size` bytes that input_peek() has just shown. They stay valid until the next call. */
void input_skip(struct input *input, size_t size);
/* Fills `data`. Returns how many bytes: fewer than `size` only at the end. */
ssize_t input_read(struct input *input, void *data, size_t size, struct error *err);

/*
 * For a regular file that is not compressed, a descriptor (still the input's) to map or pread, with
 * the offset of the first unread byte and the file's size. Otherwise -1.
 */
int input_plain_file(const struct input *input, uint64_t *offset, uint64_t *size);

/* How much of the underlying file has been read, from 0 to 1; negative if its size is unknown. */
double input_progress(const struct input *input);

/* Whether standard input is a pipe or a regular file, and so worth reading unasked. */
bool input_stdin_has_data(void);
