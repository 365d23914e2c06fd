#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats through a copy, so that an argument may be the error's own earlier message. */
static void format_message(struct error *err, const char *format, va_list args)
{
	struct error copy;
	vsnprintf(copy.message, sizeof(copy.message), format, args);
	*err = copy;
}

void error_format(struct error *err, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	format_message(err, format, args);
	va_end(args);
}

void error_format_errno(struct error *err, const char *format, ...)
{
	int saved = errno;
	va_list args;
	va_start(args, format);
	format_message(err, format, args);
	va_end(args);
	size_t used = strlen(err->message);
	snprintf(err->message + used, sizeof(err->message) - used, ": %s", strerror(saved));
	errno = saved;
}
