/*
 * The one error convention. A function that can fail takes a `struct error *` last, and on failure
 * fills it in and returns -1 or NULL. The message names the file, the place and the fix.
 */
#pragma once

struct error {
	char message[1024];
};

__attribute__((format(printf, 2, 3))) void error_format(struct error *err, const char *format, ...);
__attribute__((format(printf, 2, 3))) void error_format_errno(struct error *err, const char *format,
							      ...);

/* Both give -1, so that `return error_set(err, ...)` fails in one line. */
#define error_set(err, ...) (error_format(err, __VA_ARGS__), error_status())
/* Appends ": " and the text of errno, which it preserves. */
#define error_errno(err, ...) (error_format_errno(err, __VA_ARGS__), error_status())

static inline int error_status(void)
{
	return -1;
}
