/* Draws folded lines that a user gave us. Filters and --brief have only their text to go by. */
#pragma once

#include "report/picture/picture.h"
#include "trace/profile.h"

/* Of the chain options and the filter, only `brief`, `threads` and `matches` apply. */
void folded_picture_draw(struct picture *picture, const struct profile *profile, const char *title,
			 const struct picture_options *options);
