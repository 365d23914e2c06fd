/* Writing gzip through stdio. */
#pragma once

#include <stdio.h>

/* Returns a stream that compresses into `out`. Closing it leaves `out` open, with any write error.
 */
FILE *gzip_stream_open(FILE *out);
